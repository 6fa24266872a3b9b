embedding_scale: {loguniform: [0.03, 1]}
