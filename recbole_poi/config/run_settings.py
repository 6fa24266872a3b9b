"""The settings that every run has, and those of the commands. `properties/` holds the defaults."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveInt, TypeAdapter, model_validator

from recbole_poi.config.schema import Settings

DISCOVER = "discover"
NEXT = "next"


def _one_character(text: str) -> str:
    text = text.replace("\\t", "\t")  # A shell passes a tab as these two characters.
    if len(text.encode()) != 1:
        raise ValueError("it is one character")
    return text


Separator = Annotated[str, AfterValidator(_one_character)]


class DataSettings(Settings):
    """Runs that agree on these settings have the same rows and the same split."""

    dataset: str = Field(
        description="A folder in data_path. `demo` is the built-in synthetic city."
    )
    data_path: str = Field(description="Where data sets and their caches are.")
    eval_args: dict[str, Any] | None = Field(description="RecBole's split, order, group_by, mode.")
    benchmark_filename: list[str] | None = Field(description="Suffixes of ready split files.")
    user_inter_num_interval: str | None = Field(description="Check-ins per user, as in [5,inf).")
    item_inter_num_interval: str | None = Field(description="Check-ins per place, likewise.")
    USER_ID_FIELD: str = Field(description="The user column of the atomic files.")
    ITEM_ID_FIELD: str = Field(description="Their place column.")
    RATING_FIELD: str | None = Field(description="Their rating column.")
    TIME_FIELD: str | None = Field(description="Their time column.")
    field_separator: Separator = Field(description="What stands between their fields.")
    seq_separator: Separator = Field(description="What stands between the tokens of a list.")
    load_col: dict[str, list[str] | Literal["*"]] | None = Field(
        description="The fields to load from each file. Default: all that we know."
    )
    val_interval: dict[str, Any] | None = Field(description="Rows to keep: {rating: '[3,inf)'}.")
    rm_dup_inter: Literal["first", "last"] | None = Field(
        description="Keep only this visit of each user to each place."
    )
    cold_places: float | None = Field(
        gt=0, lt=1, description="The share of places that lose their training rows, and are ranked."
    )


class EvaluationSettings(Settings):
    """Which cases are scored, and how."""

    task: Literal["discover", "next"] = Field(description="New places, or the next visit.")
    targets: Literal["all", "trajectory_end", "new"] = Field(
        description="Which held-out rows are scored."
    )
    history: Literal["all", "trajectory"] = Field(description="Which held-out rows a model reads.")
    min_rating: float | None = Field(description="Only rows rated at least this are targets.")
    area_km: float | None = Field(gt=0, description="Rank the places this close to a point nearby.")
    known_only: bool = Field(description="Drop cases whose user or place has no training row.")
    query_time: Literal["last", "target"] = Field(description="`target` reveals the visit's time.")
    metrics: list[str] = Field(min_length=1, description="Any of RecBole's top-k metrics.")
    topk: list[PositiveInt] = Field(min_length=1, description="Their cut-offs.")
    valid_metric: str = Field(description="What picks the best epoch.")
    tail_ratio: float | None = Field(gt=0, description="The long tail, for TailPercentage.")
    metric_decimal_place: int = Field(ge=1, le=15, description="Digits that results keep.")

    @model_validator(mode="after")
    def _fit_the_task(self) -> Self:
        asked = self.targets, self.history, self.query_time
        if self.task == DISCOVER and asked != ("all", "all", "last"):
            raise ValueError("Only --task=next takes targets, history and query_time")
        return self


class RunSettings(EvaluationSettings, DataSettings):
    """The settings of every run."""

    model: str = Field(description="A model's name, or MODEL+EMBEDDING.")
    output: str | None = Field(description="The run folder. Default: a new one in checkpoint_dir.")
    checkpoint_dir: str = Field(description="Where run folders go if output is not given.")
    seed: int = Field(ge=0, lt=2**32, description="Seeds the model, not the split.")
    use_gpu: bool = Field(description="Use CUDA if there is any.")
    gpu_id: int = Field(ge=0, description="Which of the visible GPUs.")
    reproducibility: bool = Field(description="Ask cuDNN for repeatable results.")
    show_progress: bool = Field(description="Log each epoch, and draw a bar on a terminal.")
    epochs: int = Field(ge=1, description="The most epochs to train.")
    stopping_step: int = Field(ge=0, description="Stop after more validations with no gain.")
    eval_step: int = Field(ge=0, description="Epochs between validations; 0 keeps the last epoch.")
    refit: bool = Field(description="After evaluating, train again on all rows, and save that.")
    eval_batch_size: int = Field(
        ge=1, description="Scores held at once or, for a sequential model, sequences."
    )


def _clipping(given: dict[str, float] | None) -> dict[str, float] | None:
    if given is not None and not {"max_norm"} <= set(given) <= {"max_norm", "norm_type"}:
        raise ValueError("it takes max_norm, and optionally norm_type")
    return given


class OptimizerSettings(Settings):
    """The settings of models that are trained by gradient descent."""

    train_batch_size: int = Field(ge=1, description="Training examples per step.")
    learner: Literal["adam", "adamw", "sgd", "adagrad", "rmsprop"] = Field(description="Optimiser.")
    learning_rate: float = Field(gt=0, description="Its step size.")
    weight_decay: float = Field(ge=0, description="Its L2 penalty.")
    clip_grad_norm: Annotated[dict[str, float] | None, AfterValidator(_clipping)] = Field(
        description="Arguments of torch's clip_grad_norm_, such as {max_norm: 5}."
    )
    stopping_batches: int = Field(
        ge=0, description="Steps that early stopping also waits. 0 if stopping_step is given."
    )


def _sampling(given: dict[str, Any]) -> dict[str, Any]:
    for key, value in given.items():
        if key not in ("distribution", "sample_num", "alpha") and value:
            raise ValueError(f"it does not take {key}")
    if given.get("distribution", "uniform") not in ("uniform", "popularity"):
        raise ValueError("its distribution is uniform or popularity")
    TypeAdapter(PositiveInt).validate_python(given.get("sample_num", 1), strict=True)
    alpha = TypeAdapter(float).validate_python(given.get("alpha", 1))
    if alpha != 1 and given.get("distribution") == "uniform":
        raise ValueError("alpha needs distribution: popularity")
    return given


class NegativeSettings(Settings):
    """The setting of models whose loss needs sampled negatives."""

    train_neg_sample_args: Annotated[dict[str, Any], AfterValidator(_sampling)] = Field(
        description="sample_num, and a distribution: uniform, or popularity to the power alpha."
    )


class TrainOptions(Settings):
    """The option of `train` that is no setting of the run itself."""

    resume: bool = Field(False, description="Continue the interrupted run in output.")


class CompareOptions(Settings):
    """The options of `compare`. It also takes every setting of `train`."""

    seeds: int = Field(1, ge=1, le=1000, description="How many seeds, counting up from seed.")
    tuned: str | None = Field(None, description="A folder of MODEL.yaml files or MODEL/ sweeps.")
    vary: dict[str, Any] | None = Field(None, description="Such as {embedding_size: [32, 64]}.")
    against: str | None = Field(None, description="The model to test the others against.")
    trials: int | None = Field(None, ge=1, description="Tune each model first, with so many.")
    time_budget_s: float | None = Field(
        None, gt=0, description="Seconds to tune each model, not counting its first trial."
    )
    grace_epochs: int = Field(20, ge=1, description="No trial is pruned before this epoch.")
    cpus_per_trial: int = Field(1, ge=1, description="The threads of each trial and run on Ray.")
    gpus_per_trial: float | None = Field(None, ge=0, description="Default: 1 if there is a GPU.")
    address: str | None = Field(None, description="HOST:PORT of a Ray cluster, or auto.")
    columns: list[str] | None = Field(None, description="The metrics of table.tex and table.md.")
    predictions: list[str] | None = Field(None, description="Rows from elsewhere, as NAME=FILE.")
    output: str | None = Field(None, description="A new folder, or a comparison to continue.")
    resume: bool = Field(False, description="Insist that output holds a comparison to continue.")


class TuneOptions(Settings):
    """The options of `tune`. It also takes every setting of `train`, and holds those fixed."""

    space: str | None = Field(None, description="A YAML file. Default: the model's own space.")
    trials: int | None = Field(None, ge=1, description="Default: 20, or each point of a grid.")
    time_budget_s: float | None = Field(None, gt=0, description="Stop the trials after this long.")
    grace_epochs: int = Field(20, ge=1, description="No trial is pruned before this epoch.")
    cpus_per_trial: int = Field(1, ge=1, description="The threads of each trial.")
    gpus_per_trial: float | None = Field(None, ge=0, description="Default: 1 if there is a GPU.")
    address: str | None = Field(None, description="HOST:PORT of a Ray cluster, or auto.")
    output: str | None = Field(None, description="The sweep's folder. Default: one under saved/.")
    resume: bool = Field(False, description="Continue the sweep in output.")
