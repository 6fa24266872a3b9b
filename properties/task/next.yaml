# Settings of --task=next.
metrics: [Recall, NDCG]
topk: [1, 5, 10]
valid_metric: mrr
