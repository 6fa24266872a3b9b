model: PMF
dataset: chicago
task: discover
epochs: 60
stopping_step: 5
embedding_size: 64
penalty: 0.4588067166261986
