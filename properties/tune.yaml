# Options of `tune`. It also takes every setting of `train`, and holds those fixed.
space: ~  # (str) A YAML file of the settings to search. Default: the model's own space.
trials: ~  # (int) in [1, inf) How many to run. Default: 20, or each point of a grid.
time_budget_s: ~  # (float) in (0, inf) Stop the trials after this many seconds.
grace_epochs: 5  # (int) in [1, inf) No trial is pruned before this epoch.
cpus_per_trial: 1  # (int) in [1, inf) Threads of each trial. As many trials as fit run at once.
gpus_per_trial: ~  # (float) in [0, inf) May be a fraction. Default: 1 if Ray has a GPU.
address: ~  # (str) HOST:PORT of a running Ray cluster, or auto. Default: a private local Ray.
output: ~  # (str) The sweep's folder, new or empty. Default: a new folder under saved/.
resume: False  # (bool) Continue the sweep in output.
