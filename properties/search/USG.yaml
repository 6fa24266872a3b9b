neighbours: {choice: [0, 20, 50, 100, 200, 400, 800]}
geo_weight: {uniform: [0, 0.7]}
