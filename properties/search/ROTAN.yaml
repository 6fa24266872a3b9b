learning_rate: {loguniform: [0.0005, 0.01]}
embedding_size: {choice: [32, 64, 128]}
dropout_prob: {uniform: [0, 0.6]}
weight_decay: {choice: [0, 0.00001, 0.0001, 0.0003, 0.001]}
n_layers: {choice: [1, 2, 4]}
