k: 100  # (int) in [1, inf) Neighbours kept for each place.
shrink: 0.0  # (float) in [0, inf) Added to the denominator of the cosine.
