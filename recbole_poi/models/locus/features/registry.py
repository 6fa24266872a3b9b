"""The groups of features that Locus can use. A new group needs only a line here."""

from importlib import import_module

from recbole_poi.models.locus.features.base import FeatureGroup

_CLASSES = [
    "repeat.Repeat",
    "neighbours.Neighbours",
    "transitions.Transitions",
    "trend.Trend",
    "factors.LatentFactors",
    "geo.Distance",
    "text.TextSimilarity",
    "category.CategorySimilarity",
    "rating.MeanRating",
    "spectrum.Spectrum",
    "description.DescriptionSimilarity",
    "own_ratings.OwnRatings",
    "covisits.Covisits",
    "diffusion.Diffusion",
    "question.Question",
]


def _load(path: str) -> type[FeatureGroup]:
    module, name = path.split(".")
    return getattr(import_module(f"{__package__}.{module}"), name)


GROUPS = {group.name: group for group in map(_load, _CLASSES)}


def default_groups(task: str) -> list[str]:
    """Return the names of the groups that are used under a task unless `signals` is given."""
    return [name for name, group in GROUPS.items() if task in group.default_tasks]
