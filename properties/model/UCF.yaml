# UCF and USG.
neighbours: 0  # (int) in [0, inf) How many of the most similar users vote; 0 is all.
