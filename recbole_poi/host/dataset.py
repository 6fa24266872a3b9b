"""RecBole's Dataset, filled from the training rows."""

import logging
from collections import Counter
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from recbole.data.dataset import KnowledgeBasedDataset
from recbole.data.interaction import Interaction
from recbole.utils import FeatureSource, FeatureType, ModelType

from recbole_poi.data import columns as col
from recbole_poi.data.catalogue import PADDING_ID
from recbole_poi.data.features import Feature, place_features, user_features
from recbole_poi.data.graph import KnowledgeGraph
from recbole_poi.data.storage.atomic import RECBOLE_NAMES
from recbole_poi.data.training import TrainingData
from recbole_poi.errors import SettingsError
from recbole_poi.host.compat.transforms import make_transform
from recbole_poi.host.config import PlaceConfig

_HOURS = [str(hour) for hour in range(24)]


class PlaceDataset(KnowledgeBasedDataset):
    """What a model is built from.

    It has the parts of RecBole's Dataset that models read: `user_num`, `item_num`, `num`,
    `inter_feat`, `inter_matrix`, the history matrices and the token tables. A model that reads
    features also gets `user_feat` and `item_feat`, and one that reads a graph gets `kg_feat`.
    `inter_feat` has one row per distinct user and place. It cannot load, filter or split.

    Attributes:
        training: The training rows themselves, with counts, times, text and places.
        gives_hour: Whether batches hold the local hour of the visit, as a feature.
    """

    def __init__(self, config: PlaceConfig, training: TrainingData) -> None:
        self.config, self.training = config, training
        self.dataset_name, self.logger = config["dataset"], logging.getLogger(__name__)
        self.dataset_path = str(Path(config["data_path"], config["dataset"]))
        self.transform = make_transform(config)  # It adds keys that BERT4Rec and SHAN read.
        self._get_preset()
        self._get_field_from_config()
        self.user_feat = self.item_feat = None
        self._add_tokens(col.USER, training.user_ids, FeatureType.TOKEN, FeatureSource.USER_ID)
        self._add_tokens(col.PLACE, training.places.ids, FeatureType.TOKEN, FeatureSource.ITEM_ID)
        self.field2seqlen[col.PLACE + config["LIST_SUFFIX"]] = config["MAX_ITEM_LIST_LENGTH"]

        model = config.model_class
        self.gives_hour = model.type == ModelType.CONTEXT and config["query_time"] == "target"
        if model.reads_features or "selected_features" in config:
            self._add_features()
        if model.reads_graph:
            self._add_graph()

    def __str__(self) -> str:
        return f"{self.dataset_name}: {self.user_num - 1} users, {self.item_num - 1} places"

    @property
    def item_counter(self) -> Counter[int]:
        """Each place's training rows, which RecBole's metrics of popularity count."""
        return Counter(self.training.visits.place.tolist())

    @cached_property
    def graph(self) -> KnowledgeGraph:
        """The knowledge graph, by index."""
        return KnowledgeGraph.of(self.training, both_ways=self.config["kg_reverse_r"])

    def get_preload_weight(self, field: str) -> np.ndarray:
        """Return vectors of the graph's entities (`ent_id`) or relations (`rel_id`)."""
        size = self.config["kg_embedding_size"] or self.config["embedding_size"]
        return dict(zip(("ent_id", "rel_id"), self.graph.vectors(size), strict=True))[field]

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

    def _add_features(self) -> None:
        self.training.require(self.config.model_class.needs, self.config.model)
        of_places = place_features(self.training.places)
        of_users = user_features(self.training)
        if "selected_features" in self.config:
            names = [_feature_name(name, of_places) for name in self.config["selected_features"]]
            self.config["selected_features"] = names
            of_places, of_users = {name: of_places[name] for name in names}, {}
        of_users = {f"user_{name}": values for name, values in of_users.items()}
        self.item_feat = self._feature_table(col.PLACE, of_places, FeatureSource.ITEM)
        self.user_feat = self._feature_table(col.USER, of_users, FeatureSource.USER)
        if self.gives_hour:
            hours = [PADDING_ID, *_HOURS]
            self._add_tokens(col.LOCAL_HOUR, hours, FeatureType.TOKEN, FeatureSource.INTERACTION)

    def _feature_table(
        self, key: str, features: dict[str, Feature], source: FeatureSource
    ) -> Interaction:
        table = {key: torch.arange(self.num(key))}
        for name, values in features.items():
            is_list = isinstance(values[0], list)
            lists: list = values if is_list else [[value] if value else [] for value in values]
            tokens = [PADDING_ID, *sorted(set(chain.from_iterable(lists)))]
            kind = FeatureType.TOKEN_SEQ if is_list else FeatureType.TOKEN
            self._add_tokens(name, tokens, kind, source)
            index, width = self.field2token_id[name], max(1, *map(len, lists))
            padded = [[index[token] for token in own] + [0] * (width - len(own)) for own in lists]
            table[name] = torch.tensor(padded) if is_list else torch.tensor(padded)[:, 0]
        return Interaction(table)

    def _add_graph(self) -> None:
        graph = self.graph
        for field in (col.ENTITY, col.HEAD, col.TAIL):
            self._add_tokens(field, graph.entities, FeatureType.TOKEN, FeatureSource.KG)
        relations = [*graph.relations, "[UI-Relation]"]  # RecBole's relation of user and item.
        self._add_tokens(col.RELATION, relations, FeatureType.TOKEN, FeatureSource.KG)
        edges = {col.HEAD: graph.head, col.RELATION: graph.relation, col.TAIL: graph.tail}
        self.kg_feat = Interaction({name: torch.from_numpy(v) for name, v in edges.items()})


def _feature_name(name: str, features: dict[str, Feature]) -> str:
    """Return what we call one of `selected_features`."""
    spellings = [name, name + col.LIST_ENDING]
    if name in RECBOLE_NAMES[col.CATEGORIES]:
        spellings.append(col.CATEGORIES)
    for spelling in spellings:
        if spelling in features:
            return spelling
    raise SettingsError(
        f"selected_features has {name}, but the places' features are: "
        f"{', '.join(features) or 'none'}. Choose from those, or load it with load_col."
    )
