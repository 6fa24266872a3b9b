similarity_penalty: 0.0025
learner: sgd
weight_decay: 0.0
learning_rate: 0.05
train_batch_size: 512
