context_window: 3
poi2vec_hours: 6.0  # (float) in (0, inf) Context is within this many hours.
poi2vec_degrees: 0.01  # (float) in [0.0001, 90] The side of the square that a place covers.
