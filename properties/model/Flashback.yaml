embedding_size: 64
cell: RNN
time_decay: 0.1
distance_decay: 0.9
dropout_prob: 0.3
loss_type: CE
learning_rate: 0.005
stopping_step: 3
