# Settings of --task=next.
metrics: [Recall, NDCG]  # (list of str) Any of RecBole's top-k metrics. Uncut `mrr` is always added.
topk: [1, 5, 10]  # (list of int) in [1, inf) Their cut-offs.
valid_metric: mrr  # (str) What picks the best epoch.
query_time: last  # (str) in {last, target} `target` tells the model when the visit happens.
targets: all  # (str) in {all, trajectory_end} Which held-out check-ins are scored.
