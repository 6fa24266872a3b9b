model: ItemKNN
dataset: chicago
task: discover
epochs: 60
stopping_step: 5
k: 100
shrink: 22.805968315521486
