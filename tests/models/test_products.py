"""The fast paths give what the plain ones do."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from helpers import trained

from recbole_poi import register_model
from recbole_poi.host.compat.recbole_models import recbole_class
from recbole_poi.models.general.ease import inverse_gram


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"learner": "sgd", "learning_rate": 20, "weight_decay": 0.001},
        {"learner": "adagrad", "clip_grad_norm": {"max_norm": 0.01}},
    ],
)
@pytest.mark.parametrize("model", ["BPR", "LightGCN"])
def test_our_copies_learn_the_weights_of_recboles_models(model, settings, town):
    register_model(recbole_class(model), "Stock")
    ours, stock = (
        trained(town, name, epochs=3, train_batch_size=128, use_gpu=False, **settings)[0].model
        for name in (model, "Stock")
    )
    assert type(ours) is not type(stock)
    torch.testing.assert_close(ours.state_dict(), stock.state_dict())


@pytest.mark.parametrize("penalty", [0.5, 1, 250])
@pytest.mark.parametrize("n_users", [30, 200])
def test_eases_inverse_is_right_with_few_users_and_with_many(n_users, penalty):
    visited = (np.random.default_rng(0).random((n_users, 80)) < 0.1).astype(np.float32)
    inverse = inverse_gram(sp.csr_array(visited), penalty)
    product = inverse @ (visited.T @ visited + penalty * np.eye(80))
    np.testing.assert_allclose(product, np.eye(80), atol=1e-4)
