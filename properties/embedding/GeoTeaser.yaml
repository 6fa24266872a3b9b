sentence: day  # (str) in {day, history} A sentence is a user's local day, or all their rows.
embedding_negatives: 5  # (int) in [1, inf) Negatives for each pair.
context_window: 3
teaser_radius_km: 5.0  # (float) in (0, inf) An unvisited place this close to a visit is near.
teaser_weight: 2.0  # (float) in [0, inf) The weight of the geographic ranking.
