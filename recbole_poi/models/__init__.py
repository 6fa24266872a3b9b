"""The models, and the registry that turns a name into a class."""
