"""Every model of ours passes the contract. A model joins by being in the registry."""

import numpy as np
import pytest

from recbole_poi.models import OUR_MODELS, ClosedForm
from recbole_poi.testing import ModelContract

EMBEDDED = ["GRU+Random", "GRU+SG", "GRU+POI2Vec", "GRU+GeoTeaser", "GRU+CAPE"]
RUNS = [(model, task) for model in OUR_MODELS for task in ("discover", "next")]
RUNS += [(model, "next") for model in EMBEDDED]

for model, task in RUNS:
    name = f"Test{model.replace('+', '_')}_{task}"
    globals()[name] = type(name, (ModelContract,), {"model": model, "settings": {"task": task}})


def test_the_contract_catches_a_model_that_depends_on_its_batch():
    class BatchDependent(ClosedForm):
        def score(self, histories):
            return np.full((len(histories), self.n_items), float(len(histories)))

    contract = type("Contract", (ModelContract,), {"model": BatchDependent})
    contract.setup_class()
    with pytest.raises(AssertionError):
        contract().test_the_batch_size_changes_no_score()
