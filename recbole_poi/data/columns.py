"""The name of every column, defined once."""

# Check-ins. Only the user and the place are required.
USER = "user_id"
PLACE = "item_id"
TIME = "timestamp"
UTC_OFFSET = "utc_offset"
RATING = "rating"
SENTIMENT = "sentiment"
SPLIT = "split"
TEXT = "text"

# Places. Only PLACE is required.
NAME = "name"
CATEGORIES = "categories"
TAGS = "tags"
LATITUDE = "latitude"
LONGITUDE = "longitude"
PRIVATE = "private"

# The values of SPLIT. In arrays a part is its position here.
PARTS = ("train", "valid", "test")
TRAIN, VALID, TEST = range(3)
