# Settings of every poi_embedding. The vectors are as long as the model's own.
freeze_poi_embedding: False
embedding_scale: 0.3
