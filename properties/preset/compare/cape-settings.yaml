# CAPE's Figure 6: its dimension, its two windows and alpha, changed one at a time.
task: next
models: [GRU+CAPE]
vary:
  embedding_size: [32, 64, 128]
  context_window: [1, 2, 4]
  word_window: [0, 2]
  cape_alpha: [0, 0.1, 0.4, 1]
