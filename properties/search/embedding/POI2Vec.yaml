embedding_scale: {loguniform: [0.03, 1]}
context_window: {integer: [1, 5]}
poi2vec_degrees: {loguniform: [0.003, 0.1]}
