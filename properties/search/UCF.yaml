neighbours: {choice: [0, 20, 50, 100, 200, 400, 800]}
