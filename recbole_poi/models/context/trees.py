"""RecBole's two models of gradient-boosted trees, fitted on visits and sampled negatives."""

from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from recbole_poi.config.schema import Settings
from recbole_poi.data.visits import Histories
from recbole_poi.host.batches import require_negatives
from recbole_poi.host.compat.recbole_models import recbole_properties
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.models.closed_form import ClosedForm
from recbole_poi.ops.sampling import draw_unvisited


class BoostedTrees(ClosedForm):
    """Classifies pairs by their ids and features, as numbers. A list counts by its first token."""

    reads_features = True
    reads_query_time = False
    other_parameter_name = ("trees",)
    trees = ""

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        self.users = _as_matrix(dataset.user_feat)
        self.places = _as_matrix(dataset.item_feat)

    def grow(self, rows: np.ndarray, labels: np.ndarray, config: Any) -> str:
        """Fit the trees, and return them as text."""
        raise NotImplementedError

    def classify(self, rows: np.ndarray) -> np.ndarray:
        """Return each row's score."""
        raise NotImplementedError

    def prepare(self, dataset: PlaceDataset) -> None:
        """Fit on each visited pair, and on one unvisited place for each."""
        visited = dataset.training.visited
        users, places = visited.nonzero()
        negatives = draw_unvisited(visited, users, np.random.default_rng(dataset.config.seed))
        require_negatives(negatives)
        rows = self._rows(np.r_[users, users], np.r_[places, negatives])
        self.trees = self.grow(rows, np.repeat([1, 0], len(users)), dataset.config)

    def score(self, histories: Histories) -> np.ndarray:
        """Classify every pair."""
        users = np.repeat(histories.user, self.n_items)
        places = np.tile(np.arange(self.n_items), len(histories))
        return self.classify(self._rows(users, places)).reshape(len(histories), -1)

    def _rows(self, users: np.ndarray, places: np.ndarray) -> np.ndarray:
        return np.hstack([self.users[users], self.places[places]])


def _as_matrix(table: Any) -> np.ndarray:
    columns = [table[name].reshape(len(table), -1)[:, 0].numpy() for name in table.columns]
    return np.column_stack(columns).astype(np.float32)


class XGBoostSettings(Settings):
    xgb_params: dict[str, Any] = Field(
        recbole_properties("model/xgboost")["xgb_params"], description="XGBoost's parameters."
    )
    xgb_num_boost_round: int = Field(100, ge=1, description="The number of trees.")


class XGBoost(BoostedTrees):
    """With XGBoost."""

    settings_class = XGBoostSettings

    def grow(self, rows: np.ndarray, labels: np.ndarray, config: Any) -> str:
        import xgboost

        parameters = config.xgb_params | {"seed": config.seed}
        booster = xgboost.train(
            parameters, xgboost.DMatrix(rows, labels), config.xgb_num_boost_round
        )
        return booster.save_raw("json").decode()

    def classify(self, rows: np.ndarray) -> np.ndarray:
        return self._booster.inplace_predict(rows)

    @cached_property
    def _booster(self) -> Any:
        import xgboost

        return xgboost.Booster(model_file=bytearray(self.trees.encode()))


class LightGBMSettings(Settings):
    lgb_params: dict[str, Any] = Field(
        recbole_properties("model/lightgbm")["lgb_params"], description="LightGBM's parameters."
    )
    lgb_num_boost_round: int = Field(300, ge=1, description="The number of trees.")


class LightGBM(BoostedTrees):
    """With LightGBM."""

    settings_class = LightGBMSettings

    def grow(self, rows: np.ndarray, labels: np.ndarray, config: Any) -> str:
        import lightgbm

        parameters = config.lgb_params | {"seed": config.seed, "verbosity": -1}
        examples = lightgbm.Dataset(rows, labels)
        return lightgbm.train(parameters, examples, config.lgb_num_boost_round).model_to_string()

    def classify(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self._booster.predict(rows))

    @cached_property
    def _booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.trees)
