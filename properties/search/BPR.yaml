learning_rate: {loguniform: [0.001, 0.02]}
embedding_size: {choice: [64, 128, 256]}
weight_decay: {loguniform: [1.0e-7, 1.0e-4]}
