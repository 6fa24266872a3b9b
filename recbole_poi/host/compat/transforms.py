"""What RecBole does to a sequential model's batches before the model sees them."""

from typing import Any

from recbole.data.transform import MaskItemSequence, construct_transform


class _MaskingThatEnds(MaskItemSequence):
    """BERT4Rec's masking would search for ever for a negative when a history has every place."""

    def _neg_sample(self, item_set: list[int], n_items: int) -> int:
        has_every_place = len(set(item_set) - {0}) == n_items - 1
        return super()._neg_sample([] if has_every_place else item_set, n_items)


def make_transform(config: Any) -> Any:
    """Return what RecBole applies to a model's training batches."""
    if config["transform"] == "mask_itemseq":
        return _MaskingThatEnds(config)
    return construct_transform(config)
