sentence: day
embedding_negatives: 5
context_window: 3
teaser_radius_km: 5.0
teaser_weight: 2.0
