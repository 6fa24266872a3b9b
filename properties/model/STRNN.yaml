embedding_size: 64  # (int) in [1, inf) The length of place, user and state vectors.
window_hours: 6.0  # (float) in (0, inf) Check-ins this recent enter the state directly.
dropout_prob: 0.3  # (float) in [0, 1) Dropout on the place and user vectors.
loss_type: CE  # (str) in {CE, BPR} A softmax over all places, or the paper's pairwise ranking.
learning_rate: 0.005
stopping_step: 3
