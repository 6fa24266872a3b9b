embedding_size: 64  # (int) in [1, inf) The length of place, user and state vectors.
cell: RNN  # (str) in {RNN, GRU, LSTM} The recurrent layer.
time_decay: 0.1  # (float) in [0, inf) Alpha: how fast a state's weight falls, per day.
distance_decay: 0.9  # (float) in [0, inf) Beta: how fast it falls per kilometre.
dropout_prob: 0.3  # (float) in [0, 1) Dropout on the inputs and the final vectors.
loss_type: CE  # (str) in {CE, BPR} A softmax over all places, or a ranking against sampled ones.
learning_rate: 0.005
stopping_step: 3
