embedding_size: 64  # (int) in [1, inf) The length of each factor.
dropout_prob: 0.3  # (float) in [0, 1) Dropout on the user, last-place and time factors.
loss_type: CE  # (str) in {CE, BPR} A softmax over all places, or the paper's pairwise ranking.
learning_rate: 0.005
stopping_step: 3
