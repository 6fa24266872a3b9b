"""Training a recommender for use, on every row and in memory."""

from dataclasses import replace
from typing import Any

from recbole_poi.artifacts.run_folder import TrainedRun
from recbole_poi.data.cache import ArrayCache
from recbole_poi.data.columns import VALID
from recbole_poi.data.synthetic import DEMO
from recbole_poi.dataset import Dataset
from recbole_poi.errors import SettingsError
from recbole_poi.experiment.loading import load_data
from recbole_poi.experiment.plan import Model, as_settings, plan_run
from recbole_poi.experiment.train import announce, cases_of, describe_run
from recbole_poi.host.resolve import reads_text
from recbole_poi.serving.recommender import Recommender
from recbole_poi.training.trainer import train_model


def fit(model: Model, dataset: str | Dataset, **settings: Any) -> Recommender:
    """Train a model on every row, and return a recommender. Nothing is written.

    A model that learns by gradient descent is trained twice. The first time, each user's latest
    tenth of rows is held out, to find the best number of epochs. `eval_step=0` skips that, and
    trains for `epochs`.

    Args:
        model: A name, such as `Locus`, or a class.
        dataset: A `Dataset`, or the name of a stored one under `data_path`.
        **settings: Any setting of `run` but `output`. `eval_args` changes what is held out.

    Example:
        >>> recommender = fit("EASE", Dataset.load("demo"))
        >>> len(recommender.recommend(user="u1", top=5))
        5
        >>> recommender.save("saved/mine")
    """
    config = plan_run(as_settings(dataset, model=model) | settings | {"refit": False})
    if config.output:
        raise SettingsError("fit writes nothing. Leave out output, and call save on its result.")
    if config.dataset == DEMO and not isinstance(dataset, Dataset):
        dataset = Dataset.load(DEMO, config.data_path)

    validates = config.eval_step > 0 and not config.model_class.closed_form
    loading = dict(config.settings)
    if not (loading["eval_args"] or loading["benchmark_filename"]):
        loading["eval_args"] = {"split": {"RS": [9, 1, 0]}}
    data = load_data(loading, dataset, with_text=reads_text(config))
    data = data.for_run(with_text=reads_text(config), cache=ArrayCache())
    if not validates:
        data = data.with_nothing_held_out()
    valid = cases_of(config, data, VALID)
    announce(config, data)

    trainer = train_model(config, data, valid)
    result = describe_run(trainer, data, {"valid": valid})
    if validates:
        data = data.with_nothing_held_out()
        trainer = train_model(config, data, None, repeating=trainer)
    return Recommender(
        TrainedRun(replace(result, refit=True), trainer.model, trainer.dataset, data)
    )
