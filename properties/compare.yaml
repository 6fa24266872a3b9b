# Options of `compare`. It also takes every setting of `train`, for the models that know it.
seeds: 1  # (int) in [1, 1000] How many seeds, counting up from seed.
tuned: ~  # (str) A folder of MODEL.yaml files, or of MODEL/ sweeps, to start each model from.
vary: ~  # (dict) Settings to change one at a time, such as {embedding_size: [32, 64]}.
against: ~  # (str) The model to test the others against. Default: the best on each metric.
output: ~  # (str) A new folder, or a comparison to continue. Default: a new one under saved/.
resume: False  # (bool) Insist that output holds a comparison to continue.
