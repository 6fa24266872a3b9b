flatness: {loguniform: [0.3, 20]}
rank: {choice: [8, 32, 128, 512]}
low_pass_weight: {uniform: [0, 1]}
degree_power: {uniform: [0, 0.6]}
