embedding_size: 128
penalty: 2.0
zero_weight: 0.05
