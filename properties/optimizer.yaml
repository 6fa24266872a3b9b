# Settings of models that are trained by gradient descent.
train_batch_size: 2048
learner: adam
learning_rate: 0.001
weight_decay: 0.0
clip_grad_norm: ~
stopping_batches: 120
