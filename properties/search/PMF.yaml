# PMF and HPM.
embedding_size: {choice: [5, 10, 20, 40, 64]}
penalty: {loguniform: [0.1, 50]}
