learning_rate: {loguniform: [0.001, 0.01]}
weight_decay: {loguniform: [0.01, 1]}
hidden_size: {choice: [32, 64, 128]}
