learning_rate: {loguniform: [0.003, 0.3]}
similarity_penalty: {loguniform: [0.0001, 0.3]}
