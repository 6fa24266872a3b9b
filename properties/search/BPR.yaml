learning_rate: {loguniform: [0.0005, 0.02]}
embedding_size: {choice: [64, 128, 256, 512]}
weight_decay: {choice: [0, 3.0e-6, 1.0e-5, 3.0e-5, 1.0e-4]}
