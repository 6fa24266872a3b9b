sentence: history
embedding_negatives: 16
