# Settings of sequential models.
MAX_ITEM_LIST_LENGTH: 50
poi_embedding: ~
