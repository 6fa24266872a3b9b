# Settings of models that are trained by gradient descent.
train_batch_size: 2048  # (int) in [1, inf) Training examples per step.
learner: adam  # (str) in {adam, adamw, sgd, adagrad, rmsprop} The optimiser.
learning_rate: 0.001  # (float) in (0, inf) Its step size.
weight_decay: 0.0  # (float) in [0, inf) Its L2 penalty.
clip_grad_norm: ~  # (dict) Arguments of torch's clip_grad_norm_, such as {max_norm: 5}.
stopping_batches: 120  # (int) in [0, inf) Early stopping also waits this many steps for a gain. 0 if stopping_step is given.
