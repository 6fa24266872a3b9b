embedding_size: 100
neighbours: 300
margin: 0.3
max_norm: 1.0
geo_weight: 0.2
learning_rate: 0.005
