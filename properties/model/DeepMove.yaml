train_batch_size: 512
stopping_step: 2
embedding_size: 96
dropout_prob: 0.4
learning_rate: 0.005
clip_grad_norm: {max_norm: 5}
