# Settings of --task=discover.
metrics: [Precision, Recall, NDCG]  # (list of str) Any of RecBole's top-k metrics.
topk: [5, 10, 20, 50]  # (list of int) in [1, inf) Their cut-offs.
valid_metric: ndcg@10  # (str) What picks the best epoch.
query_time: last  # (str) in {last} Only --task=next can tell a model the time of the visit.
targets: all  # (str) in {all} Only --task=next has trajectories.
