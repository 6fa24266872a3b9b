model: BPR
dataset: chicago
task: discover
epochs: 60
stopping_step: 5
embedding_size: 64
learning_rate: 0.0027968159273309644
weight_decay: 3.859018018488134e-05
