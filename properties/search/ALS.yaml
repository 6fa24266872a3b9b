embedding_size: {choice: [32, 64, 128, 256]}
penalty: {loguniform: [0.1, 20]}
zero_weight: {loguniform: [0.005, 0.5]}
