learning_rate: {loguniform: [0.0005, 0.01]}
hidden_size: {choice: [32, 64, 128]}
n_layers: {integer: [1, 3]}
hidden_dropout_prob: {uniform: [0.1, 0.6]}
attn_dropout_prob: {uniform: [0.1, 0.6]}
