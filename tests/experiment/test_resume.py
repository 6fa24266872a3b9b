"""An interrupted training goes on to the very result that it would have had."""

import numpy as np
import pytest

import recbole_poi
from recbole_poi import UserError
from recbole_poi.training import checkpoint


@pytest.fixture
def interrupted(run, tmp_path, monkeypatch):
    """Run a model until it has saved the state after its third epoch."""

    def interrupted(model, **settings):
        save = checkpoint.Checkpoint.save

        def save_and_stop(self, state):
            save(self, state)
            if state["epochs_done"] == 3:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
            patch.setattr(checkpoint.Checkpoint, "save", save_and_stop)
            run(model, epochs=5, output=tmp_path / "run", **settings)
        return tmp_path / "run"

    return interrupted


@pytest.mark.parametrize(
    "model", ["BPR", "SASRec", "RecVAE", "CKE", "KD_DAGFM", "RaCT", "Locus", "CARec"]
)
def test_it_ends_as_an_unbroken_run_does(model, run, interrupted):
    whole = run(model, epochs=5)
    folder = interrupted(model)
    with np.load(folder / ".checkpoint.npz", allow_pickle=False) as arrays:
        assert all(array.dtype != object for array in arrays.values())
    resumed = recbole_poi.run(output=folder, resume=True)
    assert [(p.epoch, p.loss, p.valid) for p in resumed.curve] == [
        (p.epoch, p.loss, p.valid) for p in whole.curve
    ]
    assert (resumed.test, resumed.best_epoch) == (whole.test, whole.best_epoch)
    assert not (folder / ".checkpoint.npz").exists()


def test_other_settings_are_refused_and_a_fresh_start_works(run, interrupted):
    folder = interrupted("BPR")
    with pytest.raises(UserError, match=r"learning_rate was 0\.001"):
        recbole_poi.run(output=folder, resume=True, learning_rate=0.1)
    assert len(run("BPR", output=folder).curve) == 1
    with pytest.raises(UserError, match="no run to resume"):
        recbole_poi.run(output=folder, resume=True)
