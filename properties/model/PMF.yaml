# PMF and HPM.
embedding_size: 40  # (int) in [1, inf) Factors of each user and place.
penalty: 0.5  # (float) in (0, inf) Their L2 penalty.
zero_weight: 0.0  # (float) in [0, 1] The weight of an unvisited cell, taken as zero. PMF itself has 0.
