"""The fast paths give what the plain ones do."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from helpers import trained

from recbole_poi import register_model
from recbole_poi.host.builtin import builtin_model
from recbole_poi.models.ease import inverse_gram
from recbole_poi.models.products import dot_rows


@pytest.mark.parametrize("layout", ["rows", "columns", "gaps"])
@pytest.mark.parametrize("shape", [(3,), (300,), (20, 15)])
def test_products_and_their_gradients_equal_torchs(shape, layout):
    torch.manual_seed(0)
    left, bias = torch.randn(*shape, 50), torch.randn(400)
    right = {
        "rows": torch.randn(400, 50),
        "columns": torch.randn(50, 400).T,
        "gaps": torch.randn(400, 100)[:, ::2],
    }[layout]
    inputs, weights = [t.requires_grad_() for t in (left, right, bias)], torch.randn(*shape, 400)
    ours, plain = dot_rows(*inputs), left @ right.T + bias
    torch.testing.assert_close(ours, plain, atol=1e-4, rtol=1e-4)
    gradients = (torch.autograd.grad(product, inputs, weights) for product in (ours, plain))
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)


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
    register_model(builtin_model(model), "Stock")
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
