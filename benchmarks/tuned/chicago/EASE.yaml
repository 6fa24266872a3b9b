model: EASE
dataset: chicago
task: discover
epochs: 60
stopping_step: 5
reg_weight: 37.64027139529988
