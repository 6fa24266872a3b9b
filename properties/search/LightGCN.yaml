learning_rate: {loguniform: [0.001, 0.03]}
embedding_size: {choice: [64, 128]}
n_layers: {integer: [1, 4]}
reg_weight: {loguniform: [1.0e-5, 0.01]}
