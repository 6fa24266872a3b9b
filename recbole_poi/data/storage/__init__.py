"""The file formats of a stored data set."""
