sentence: history  # (str) in {day, history} A sentence is a user's local day, or all their rows.
embedding_negatives: 16  # (int) in [1, inf) Negatives for each pair.
