# PMF and HPM.
embedding_size: 40
penalty: 0.5
zero_weight: 0.0
