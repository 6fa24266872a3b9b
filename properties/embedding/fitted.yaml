# Settings of every poi_embedding but Random.
embedding_epochs: 10
embedding_learning_rate: 0.01
context_window: 1
