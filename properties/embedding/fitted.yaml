# Settings of every poi_embedding but Random.
embedding_epochs: 10  # (int) in [1, inf) Passes over the training check-ins.
embedding_learning_rate: 0.01  # (float) in (0, inf) Adam's step size for the vectors.
context_window: 1  # (int) in [1, 100] Check-ins on each side that count as context.
