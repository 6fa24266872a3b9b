# Settings of every poi_embedding. The vectors are as long as the model's own.
freeze_poi_embedding: False  # (bool) Keep the vectors fixed while the model trains.
embedding_scale: 0.3  # (float) in (0, inf) The root mean square that the vectors are scaled to.
