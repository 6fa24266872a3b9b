learning_rate: {loguniform: [0.001, 0.02]}
embedding_size: {choice: [64, 128, 256, 512]}
n_layers: {integer: [1, 5]}
# True is the paper's squared penalty. RecBole's default, a plain norm, has almost no effect.
require_pow: {choice: [False, True]}
reg_weight: {choice: [1.0e-5, 1.0e-4, 0.001, 0.003, 0.01, 0.03]}
