learning_rate: {loguniform: [0.001, 0.03]}
embedding_size: {choice: [64, 128, 256, 512]}
n_layers: {integer: [1, 5]}
# True is the paper's squared penalty. RecBole's default, a plain norm, has almost no effect.
require_pow: {choice: [False, True]}
reg_weight: {loguniform: [1.0e-5, 0.03]}
