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
TRAJECTORY = "trajectory_id"

# Places. Only PLACE is required.
NAME = "name"
CATEGORIES = "categories"
TAGS = "tags"
LATITUDE = "latitude"
LONGITUDE = "longitude"
PRIVATE = "private"
CLOSED = "closed_by_update"

# Features that are derived for context-aware models.
AREA = "area_cell"
LOCAL_HOUR = "local_hour"

# A column of the user's own whose name ends so holds several tokens, with spaces between them.
LIST_ENDING = "_seq"

# A knowledge graph's edges. The ends are a place's id or another entity's, after a prefix.
HEAD = "head_id"
RELATION = "relation_id"
TAIL = "tail_id"
ENTITY = "entity_id"
PLACE_PREFIX = "place:"
ENTITY_PREFIX = "entity:"

# The values of SPLIT. In arrays a part is its position here.
PARTS = ("train", "valid", "test")
TRAIN, VALID, TEST = range(3)

# Any other column of a table is one of the user's own.
STANDARD = (
    *(USER, PLACE, TIME, UTC_OFFSET, RATING, SENTIMENT, SPLIT, TEXT, TRAJECTORY),
    *(NAME, CATEGORIES, TAGS, LATITUDE, LONGITUDE, PRIVATE, CLOSED),
)
# Names that answers and batches use, and that such a column therefore cannot have.
RESERVED = (
    *("rank", "score", "reasons", "reason_data", "source", "distance_km"),
    *("label", "item_length", "has_text", AREA, LOCAL_HOUR),
)
