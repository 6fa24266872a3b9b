model: STELLAR
dataset: nyc
task: next
epochs: 8
stopping_step: 1
poi_embedding: Random
learning_rate: 0.01
