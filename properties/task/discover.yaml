# Settings of --task=discover.
metrics: [Precision, Recall, NDCG]
topk: [5, 10, 20, 50]
valid_metric: ndcg@10
