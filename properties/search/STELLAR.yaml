learning_rate: {loguniform: [0.002, 0.03]}
embedding_size: {choice: [32, 64, 128]}
dropout_prob: {uniform: [0, 0.6]}
