train_batch_size: 512
stopping_step: 2
embedding_size: 64
n_layers: 2
inner_size: 128
dropout_prob: 0.3
learning_rate: 0.002
weight_decay: 0.0003
