"""Building small data and models in tests."""

import numpy as np
import pandas as pd

from recbole_poi.data.columns import PARTS
from recbole_poi.data.indexed import SplitData
from recbole_poi.data.split import SplitRule, assign_parts
from recbole_poi.data.tables import Tables
from recbole_poi.evaluation.scoring import score_places
from recbole_poi.experiment.plan import plan_run
from recbole_poi.training.trainer import train_model


def tables(rows, columns="user_id item_id timestamp split", places=None):
    """Tables from tuples, with a bare places table unless one is given."""
    checkins = pd.DataFrame(rows, columns=columns.split())
    if places is None:
        places = {"item_id": checkins["item_id"].unique()}
    return Tables(checkins, pd.DataFrame(places))


def with_split_column(source):
    """A copy with the default split written down, so that later changes cannot move it."""
    checkins = source.checkins.copy()
    users, places = (pd.factorize(checkins[name])[0] for name in ("user_id", "item_id"))
    parts = assign_parts(users, places, checkins["timestamp"].to_numpy(), SplitRule())
    checkins["split"] = np.array(PARTS)[parts]
    return Tables(checkins, source.places)


def trained(source, model, **settings):
    """A trainer whose model has been trained without validation, and the data."""
    data = SplitData.from_tables(source)
    config = plan_run({"model": model, "epochs": 1, "show_progress": False, **settings})
    return train_model(config, data, None), data


def scores(trainer, histories):
    """Scores of the real places, from a trainer or a saved run."""
    return score_places(trainer.model, trainer.dataset, histories)[:, 1:]
