"""What a run's result should tell the user beside its figures."""

from collections.abc import Mapping

from recbole.utils import ModelType

from recbole_poi.config.run_settings import RunSettings
from recbole_poi.data.cases import FULL, Cases
from recbole_poi.host.config import PlaceConfig
from recbole_poi.training.trainer import PlaceTrainer

REFIT_NOTE = (
    "The saved model was refitted on all rows, held-out ones included. "
    "These metrics come from before the refit."
)
_STOPPING = ("stopping_step", "stopping_batches")


def run_notes(trainer: PlaceTrainer, cases: Mapping[str, Cases]) -> list[str]:
    """Return the model's own notes, and those on the cases and the settings."""
    config = trainer.config
    valid = cases["valid"]
    notes = list(trainer.model.notes)
    if not valid and not trainer.model.closed_form:
        notes.append("There is no validation case, so the last epoch was kept.")
    if repeated := sum(own.repeated for own in cases.values()):
        notes.append(
            f"Held-out rows that repeat another's user, place and time are no cases: {repeated:,}."
        )
    if early := sum(own.before_training for own in cases.values()):
        notes.append(
            f"The split is not in time order: for {early:,} cases the model was trained on later "
            "visits of the same user. So these figures do not measure a prediction of the future. "
            "--eval_args='{order: TO}' splits by time."
        )
    if unused := _unused_settings(config, validated=bool(valid and config["eval_step"])):
        notes.append(f"These settings had no effect on this run: {', '.join(unused)}.")
    if config.protocol.ranking != FULL:
        notes.append(
            f"Ranking is sampled ({config.protocol.ranking}): targets compete with a few drawn "
            "places only. These figures are far above those of a full ranking."
        )
    if config["refit"]:
        notes.append(REFIT_NOTE)
    return notes


def _unused_settings(config: PlaceConfig, *, validated: bool) -> list[str]:
    """Return the settings that differ from their defaults, and that training did not act on."""
    unused = config.settings.keys() - config.keys_read - RunSettings.model_fields.keys()
    if config["MODEL_TYPE"] == ModelType.TRADITIONAL:  # It is solved in one pass.
        unused |= {*_STOPPING, "learning_rate", "learner", "weight_decay", "clip_grad_norm"}
        if config["epochs"] > 1:
            unused.add("epochs")
    if not validated:
        unused |= set(_STOPPING)
    if config["device"].type == "cpu":
        unused.add("gpu_id")
    changed = [name for name, value in config.settings.items() if value != config.defaults[name]]
    return [*config.unused, *(name for name in changed if name in unused)]
