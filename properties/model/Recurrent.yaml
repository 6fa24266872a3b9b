# GRU and LSTM.
embedding_size: 64  # (int) in [1, inf) The length of place vectors and of the hidden state.
dropout_prob: 0.5  # (float) in [0, 1) Dropout on the inputs and the hidden states.
loss_type: CE  # (str) in {CE, BPR} A softmax over all places, or a ranking against sampled ones.
learning_rate: 0.005
stopping_step: 3
