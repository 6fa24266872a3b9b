# Settings of sequential models.
MAX_ITEM_LIST_LENGTH: 50  # (int) in [1, inf) How many of the latest check-ins a model reads.
poi_embedding: ~  # (str) in {Random, SG, POI2Vec, GeoTeaser, CAPE} Vectors to start the places from.
