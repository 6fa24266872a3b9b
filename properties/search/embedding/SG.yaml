embedding_scale: {loguniform: [0.03, 1]}
context_window: {integer: [1, 5]}
