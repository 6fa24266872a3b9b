geo_weight: 0.1
