train_batch_size: 1024
stopping_step: 5
embedding_size: 60
taste_share: 0.7
max_gap_hours: 6
penalty: 0.015
learning_rate: 0.003
