"""Models that score the features of a user and a place."""
