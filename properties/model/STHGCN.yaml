train_batch_size: 512
stopping_step: 2
embedding_size: 64
own_neighbours: 16
other_neighbours: 4
dropout_prob: 0.3
learning_rate: 0.002
