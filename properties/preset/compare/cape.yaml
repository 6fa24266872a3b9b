# CAPE's Table 2: four recommenders, each started from four embeddings.
task: next
models: [
  STELLAR+Random, STELLAR+SG, STELLAR+GeoTeaser, STELLAR+CAPE,
  LSTM+Random, LSTM+SG, LSTM+GeoTeaser, LSTM+CAPE,
  GRU+Random, GRU+SG, GRU+GeoTeaser, GRU+CAPE,
  STRNN+Random, STRNN+SG, STRNN+GeoTeaser, STRNN+CAPE,
]
