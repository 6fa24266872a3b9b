embedding_scale: {loguniform: [0.03, 1]}
context_window: {integer: [1, 5]}
cape_alpha: {loguniform: [0.05, 2]}
cape_min_places: {choice: [2, 5, 10]}
