k: 100
shrink: 0.0
