"""The one table of what is peculiar to each of RecBole's models."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import Field

from recbole_poi.config.schema import Settings
from recbole_poi.host.compat import repairs, stages


@dataclass(frozen=True)
class Quirks:
    """What RecBole does not say about one of its models.

    Attributes:
        packages: The modules that it imports beyond our dependencies, with how to install each.
        repair: A mixin that mends it.
        declares: The attributes of `PlaceModel` that it would set.
        defaults: Settings that its YAML file leaves out, or gives MovieLens's columns for.
        settings_class: Replaces the types of settings that it accepts and then ignores.
        on_load: Settings that stop it from unpickling a checkpoint when a run folder is loaded.
    """

    packages: dict[str, str] = field(default_factory=dict)
    repair: type | None = None
    declares: dict[str, Any] = field(default_factory=dict)
    defaults: dict[str, Any] = field(default_factory=dict)
    settings_class: type[Settings] | None = None
    on_load: dict[str, Any] = field(default_factory=dict)


class _DMFSettings(Settings):
    embedding_size: Literal[10] = Field(
        description="Use user_embedding_size and item_embedding_size."
    )


class _RepeatNetSettings(Settings):
    loss_type: Literal["CE"] = Field(description="RepeatNet has one loss.")


_TREES = "pip install 'recbole-poi[trees]'"
_SCATTER = Quirks(packages={"torch_scatter": "pip install torch-scatter"})
_AUTOENCODER = Quirks(declares={"trains_on_users": True})
_READS_CATEGORIES = Quirks(
    declares={"needs": ("categories",)}, defaults={"selected_features": ["categories"]}
)

QUIRKS = {
    "ADMMSLIM": Quirks(repair=repairs.NoNoiseInScores),
    "CDAE": _AUTOENCODER,
    "ConvNCF": Quirks(on_load={"train_method": "no_pretrain"}),
    "DGCF": Quirks(repair=repairs.BoundedSample),
    "DIEN": Quirks(repair=repairs.OwnNegativeHistory, declares={"reads_features": True}),
    "DIN": Quirks(declares={"reads_features": True}),
    "DMF": Quirks(settings_class=_DMFSettings, defaults={"embedding_size": 10}),
    "DiffRec": _AUTOENCODER,
    "ENMF": _AUTOENCODER,
    "FDSA": _READS_CATEGORIES,
    "FEARec": Quirks(repair=repairs.DistinctHistories),
    "FPMC": Quirks(declares={"place_tables": ("IU_emb", "LI_emb", "IL_emb")}),
    "FwFM": Quirks(repair=repairs.SavedFieldWeights),
    "GRU4RecF": _READS_CATEGORIES,
    "GRU4RecKG": Quirks(repair=repairs.NoEntityDropoutInScores, declares={"reads_graph": True}),
    "HGN": Quirks(declares={"place_tables": ("item_embedding", "item_embedding_for_prediction")}),
    "KD_DAGFM": Quirks(
        repair=stages.DistillationStages,
        settings_class=stages.DistillationSettings,
        defaults={"pretrain_epochs": 20},
    ),
    "KGAT": Quirks(packages={"dgl": "pip install dgl"}),
    "KGIN": _SCATTER,
    "KSR": Quirks(declares={"reads_graph": True}),
    "KTUP": Quirks(repair=repairs.NoGumbelNoiseInScores),
    "LDiffRec": _AUTOENCODER,
    "LINE": Quirks(repair=repairs.NegativeUserForEveryPlace),
    "LightGBM": Quirks(packages={"lightgbm": _TREES}),
    "LightGCN": Quirks(defaults={"require_pow": False}),
    "MCCLK": _SCATTER,
    "MacridVAE": _AUTOENCODER,
    "MultiDAE": _AUTOENCODER,
    "MultiVAE": _AUTOENCODER,
    "NAIS": Quirks(on_load={"pretrain_path": None}),
    "NCEPLRec": Quirks(defaults={"epochs": 1}),  # It is solved when it is built.
    "NCL": Quirks(
        packages={"faiss": "pip install 'recbole-poi[ncl]'"}, repair=repairs.BoundedClusters
    ),
    "NGCF": Quirks(repair=repairs.NoDropoutInScores),
    "NNCF": Quirks(packages={"community": "pip install python-louvain"}),
    "NPE": Quirks(declares={"place_tables": ("item_embedding", "embedding_seq_item")}),
    "NeuMF": Quirks(on_load={"use_pretrain": False}),
    "RaCT": Quirks(
        repair=stages.RaCTStages,
        settings_class=stages.RaCTSettings,
        declares={"trains_on_users": True},
    ),
    "Random": Quirks(repair=repairs.OwnListForEachUser),
    "RecVAE": _AUTOENCODER,
    "RepeatNet": Quirks(
        declares={"place_tables": ("item_matrix",)}, settings_class=_RepeatNetSettings
    ),
    "RippleNet": Quirks(repair=repairs.UnsavedRipples),
    "S3Rec": Quirks(
        repair=stages.S3RecStages,
        settings_class=stages.S3RecSettings,
        declares={"needs": ("categories",), "reads_features": True},
        defaults={"item_attribute": "categories"},
    ),
    "SASRecF": _READS_CATEGORIES,
    "SimpleX": Quirks(defaults={"require_pow": False}),
    "XGBoost": Quirks(packages={"xgboost": _TREES}),
}
# Embeddings that the graph models and DMF keep from their last call, outside `state_dict`.
CACHED_EMBEDDINGS = ("restore_user_e", "restore_item_e", "restore_entity_e", "i_embedding")


def clear_cached_embeddings(model: Any) -> None:
    """Make a model recompute what it derived from weights that have since changed."""
    for name in CACHED_EMBEDDINGS:
        if name in getattr(model, "other_parameter_name", ()):
            setattr(model, name, None)
