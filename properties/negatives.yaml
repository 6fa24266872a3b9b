# The setting of models whose loss needs sampled negatives.
train_neg_sample_args: {distribution: uniform, sample_num: 1, alpha: 1.0}
