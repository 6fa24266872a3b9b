"""A plug-in cannot read the answer that it is asked for."""

import numpy as np
import pytest
import torch
from helpers import tables, trained

from recbole_poi import UserError, register_model
from recbole_poi.data.cases import make_cases
from recbole_poi.data.columns import TEST
from recbole_poi.models.closed_form import ClosedForm
from recbole_poi.models.general.most_visited import MostVisited
from recbole_poi.models.sequential.recurrent import GRU

PLACES = 50
GUESSES = {
    "one row too far": lambda histories: histories.visits.place[histories.stop],
    "the next case's history": lambda histories: np.roll(
        histories.visits.place[histories.stop - 1], -1
    ),
    "the user's last row": lambda histories: histories.visits.place[
        np.searchsorted(histories.visits.user, histories.user + 1) - 1
    ],
}


@pytest.fixture(scope="module")
def random_visits():
    rng = np.random.default_rng(0)
    rows = [(f"u{n}", f"p{rng.integers(PLACES)}", t) for n in range(60) for t in range(10 + n)]
    return tables(rows, "user_id item_id timestamp")


def metrics(source, model, **settings):
    trainer, data = trained(source, model, task="next", **settings)
    return trainer.evaluate(make_cases(data, TEST, trainer.config.protocol))


@pytest.mark.parametrize("guess", GUESSES.values(), ids=GUESSES)
def test_looking_past_the_history_scores_at_chance(random_visits, guess):
    @register_model
    class Peeking(ClosedForm):
        def score(self, histories):
            return np.eye(self.n_items)[guess(histories)]

    assert metrics(random_visits, "Peeking")["recall@1"] < 3 / PLACES


def test_a_causal_model_that_looks_ahead_is_refused(random_visits):
    @register_model
    class LookingAhead(GRU):
        def encode(self, interaction):
            histories, width = interaction.histories, interaction["item_id_list"].shape[1]
            following = np.minimum(
                histories.start[:, None] + 1 + np.arange(width), histories.stop[:, None]
            )
            return self.item_embedding(torch.from_numpy(histories.visits.place[following]))

    with pytest.raises(UserError, match="later check-ins change"):
        metrics(random_visits, "LookingAhead")


@pytest.mark.parametrize("model", [MostVisited, GRU])
def test_an_honest_plugin_scores_as_the_same_model_of_ours(town, model):
    register_model(type("Honest", (model,), {}))
    assert metrics(town, "Honest") == pytest.approx(metrics(town, model.__name__))
