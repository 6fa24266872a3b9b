# PMF and HPM.
embedding_size: {choice: [10, 20, 40, 64, 128, 256]}
penalty: {loguniform: [0.01, 20]}
