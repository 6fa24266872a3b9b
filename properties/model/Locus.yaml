signals: [habit, crowd, moves, trend, taste, distance, text, category, opinion]  # (list of str) in {habit, crowd, moves, trend, taste, distance, text, category, opinion} The groups to use, where the data has their input.
shortlist_size: 256  # (int) in [2, 2000] Places that the network re-ranks for each case.
training_cases: 30000  # (int) in [1, inf) The most cases cut from the training rows.
hidden_size: 64  # (int) in [1, inf) The width of the network.
signal_dropout: 0.0  # (float) in [0, 1) The share of signals hidden from each training case.
train_batch_size: 128
learner: adamw
learning_rate: 0.003
weight_decay: 0.05
epochs: 6
stopping_step: 1
