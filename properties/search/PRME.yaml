learning_rate: {loguniform: [0.002, 0.05]}
taste_share: {uniform: [0.05, 0.95]}
penalty: {loguniform: [0.0001, 0.1]}
