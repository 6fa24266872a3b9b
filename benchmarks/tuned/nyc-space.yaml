# With three trials for each recommender, only the step size is searched.
learning_rate: {grid: [0.005, 0.01, 0.02]}
