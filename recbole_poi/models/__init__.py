"""The models, and the registry that turns a name into a class."""

import recbole_poi.host  # noqa: F401  It repairs RecBole, which the models import.
