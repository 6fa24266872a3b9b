learning_rate: {loguniform: [0.001, 0.03]}
neighbours: {choice: [10, 50, 300]}
margin: {loguniform: [0.1, 2]}
geo_weight: {uniform: [0, 1]}
