learning_rate: {loguniform: [0.0005, 0.02]}
embedding_size: {choice: [32, 64, 128]}
hidden_size: {choice: [64, 128, 256]}
dropout_prob: {uniform: [0, 0.6]}
