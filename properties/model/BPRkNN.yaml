similarity_penalty: 0.0025  # (float) in [0, inf) The L2 penalty, per sample.
learner: sgd  # (str) in {sgd} Its gradients are sparse, which the other optimisers do not take.
weight_decay: 0.0  # (float) in [0, 0] Use similarity_penalty.
learning_rate: 0.05
train_batch_size: 512
