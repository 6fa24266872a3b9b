model: UCF
dataset: chicago
task: discover
epochs: 60
stopping_step: 5
neighbours: 200
