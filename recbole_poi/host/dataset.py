"""RecBole's Dataset, filled from the training rows."""

import logging
from functools import cached_property

import numpy as np
import torch
from recbole.data.dataset import Dataset
from recbole.data.interaction import Interaction
from recbole.utils import FeatureSource, FeatureType

from recbole_poi.data import columns as col
from recbole_poi.data.training import TrainingData
from recbole_poi.errors import SettingsError
from recbole_poi.host.compat.transforms import make_transform
from recbole_poi.host.config import PlaceConfig


class PlaceDataset(Dataset):
    """What a model is built from.

    It has the parts of RecBole's Dataset that models read: `user_num`, `item_num`, `num`,
    `inter_feat`, `inter_matrix`, the history matrices, the token tables and the categories in
    `item_feat`. `inter_feat` has one row per distinct user and place. It cannot load, filter or
    split.

    Attributes:
        training: The training rows themselves, with counts, times, text and places.
    """

    def __init__(self, config: PlaceConfig, training: TrainingData) -> None:
        self.config, self.training = config, training
        self.dataset_name, self.logger = config["dataset"], logging.getLogger(__name__)
        self.transform = make_transform(config)  # It adds keys that BERT4Rec and SHAN read.
        self._get_preset()
        self._get_field_from_config()
        self.user_feat = self.item_feat = None
        self._add_tokens(col.USER, training.user_ids, FeatureType.TOKEN, FeatureSource.USER_ID)
        self._add_tokens(col.PLACE, training.places.ids, FeatureType.TOKEN, FeatureSource.ITEM_ID)
        self.field2seqlen[col.PLACE + config["LIST_SUFFIX"]] = config["MAX_ITEM_LIST_LENGTH"]
        if "selected_features" in config:
            self._add_categories()

    @cached_property
    def inter_feat(self) -> Interaction:
        """Each distinct pair, with its last time and mean rating if the data has them."""
        visits = self.training.visits
        keys = visits.user * self.item_num + visits.place
        _, from_end, pair = np.unique(keys[::-1], return_index=True, return_inverse=True)
        rows = len(keys) - 1 - from_end
        fields = {col.USER: visits.user[rows], col.PLACE: visits.place[rows]}
        if visits.time is not None:
            fields[col.TIME] = visits.time[rows]
        if self.training.rating is not None:
            rating = self.training.rating[::-1]
            known = np.maximum(np.bincount(pair, ~np.isnan(rating)), 1)
            fields[col.RATING] = (np.bincount(pair, np.nan_to_num(rating)) / known).astype("f4")
        return Interaction({name: torch.from_numpy(values) for name, values in fields.items()})

    def _add_tokens(
        self, field: str, tokens: list[str], kind: FeatureType, source: FeatureSource
    ) -> None:
        self.set_field_property(field, kind, source, 1)
        self.field2id_token[field] = np.array(tokens, dtype=object)
        self.field2token_id[field] = {token: index for index, token in enumerate(tokens)}

    def _add_categories(self) -> None:
        if self.config["selected_features"] != [col.CATEGORIES]:
            raise SettingsError(f"selected_features can only be [{col.CATEGORIES}].")
        lists = self.training.places.categories
        tokens = ["[PAD]", *self.training.places.category_names]
        self._add_tokens(col.CATEGORIES, tokens, FeatureType.TOKEN_SEQ, FeatureSource.ITEM)
        index, width = self.field2token_id[col.CATEGORIES], max(map(len, lists))
        padded = [[index[name] for name in own] + [0] * (width - len(own)) for own in lists]
        self.item_feat = Interaction(
            {col.PLACE: torch.arange(len(lists)), col.CATEGORIES: torch.tensor(padded)}
        )
