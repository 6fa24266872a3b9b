embedding_size: 64
window_hours: 6.0
dropout_prob: 0.3
loss_type: CE
learning_rate: 0.005
stopping_step: 3
