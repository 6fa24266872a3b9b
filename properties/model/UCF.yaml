# UCF and USG.
neighbours: 0
