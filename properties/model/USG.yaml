geo_weight: 0.1  # (float) in [0, 1] The share of the score that comes from distance.
