"""Overlapping windows give a causal model the examples that RecBole's prefixes would."""

import numpy as np
import pytest
import torch
from helpers import tables, trained
from recbole.model.sequential_recommender import sasrec

from recbole_poi.host.batches import epoch_batches

LENGTHS = [1, 2, 7, 13, 14, 40, 41]
# Each place is visited once, in the order of its index, so a place tells its row.
ROWS = [
    (f"u{u}", f"p{u}-{n:02}", n * 99, "train")
    for u, size in enumerate(LENGTHS)
    for n in range(size)
]


@pytest.mark.parametrize(("batches", "least"), [("windows", 10), ("prefixes", 12)])
def test_each_target_is_learned_once_from_a_long_history(batches, least):
    settings = {"MAX_ITEM_LIST_LENGTH": 12, "sequence_batches": batches, "train_batch_size": 16}
    trainer, data = trained(tables(ROWS), "SASRec", **settings)
    position = np.arange(len(ROWS)) - data.visits.first_row
    for seed in range(5):
        learned = []
        for batch in epoch_batches(trainer.model, trainer.dataset, np.random.default_rng(seed)):
            assert batch["item_id_list"].shape[1] <= 12
            for (row, at), target in zip(
                batch["has_target_list"].nonzero(), batch["item_id"], strict=True
            ):
                history = batch["item_id_list"][row, : at + 1].tolist()
                assert history == list(range(target - len(history), target))
                assert min(least, position[target - 1]) <= len(history) <= position[target - 1]
                learned.append(target - 1)
        assert sorted(learned) == np.flatnonzero(position).tolist()


def test_on_prefixes_the_loss_is_recboles_own(town):
    trainer, _ = trained(town, "SASRec", sequence_batches="prefixes", use_gpu=False)
    stock = sasrec.SASRec(trainer.config, trainer.dataset).eval()
    stock.load_state_dict(trainer.model.state_dict())
    batch = next(epoch_batches(trainer.model, trainer.dataset, np.random.default_rng(0)))
    torch.testing.assert_close(trainer.model.calculate_loss(batch), stock.calculate_loss(batch))


@pytest.mark.parametrize("batches", ["windows", "prefixes"])
def test_the_pairwise_loss_on_either_kind_of_batch(town, batches):
    trainer, _ = trained(town, "SASRec", loss_type="BPR", sequence_batches=batches, use_gpu=False)
    model = trainer.model
    batch = next(epoch_batches(model, trainer.dataset, np.random.default_rng(0)))
    scores = model.encode(batch)[batch["has_target_list"]] @ model.item_embedding.weight.T
    rows = torch.arange(len(scores))
    margins = scores[rows, batch["item_id"]] - scores[rows, batch["neg_item_id"].flatten()]
    torch.testing.assert_close(model.calculate_loss(batch), -margins.sigmoid().log().mean())
