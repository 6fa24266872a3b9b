learning_rate: {loguniform: [0.0003, 0.01]}
neighbours: {choice: [1, 3, 10, 50, 300]}
margin: {loguniform: [0.2, 3]}
geo_weight: {uniform: [0, 1.5]}
