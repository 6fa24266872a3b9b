model: BPRkNN
dataset: chicago
task: discover
epochs: 60
stopping_step: 5
learning_rate: 0.015927115280895052
similarity_penalty: 0.15361764129418068
