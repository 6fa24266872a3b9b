model: USG
dataset: chicago
task: discover
epochs: 60
stopping_step: 5
neighbours: 400
geo_weight: 0.2979991049112754
