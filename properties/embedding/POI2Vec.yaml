context_window: 3
poi2vec_hours: 6.0
poi2vec_degrees: 0.01
