"""Mixins that take RecBole's staged models through all their stages in one run.

RecBole needs a run for each stage, and passes the weights on in a pickle.
"""

from typing import Any, Literal

from pydantic import Field
from recbole.model.loss import BPRLoss
from torch import nn

from recbole_poi.config.schema import Settings

_ONE_RUN = "One run goes through every stage."


class StagedSettings(Settings):
    pretrain_epochs: int = Field(ge=0, description="Epochs of each early stage, at most `epochs`.")


class _PretrainedSettings(StagedSettings):
    pre_model_path: None = Field(description=_ONE_RUN)


class S3RecSettings(_PretrainedSettings):
    train_stage: Literal["pretrain"] = Field(description=_ONE_RUN)
    item_attribute: Literal["categories", "class"] = Field(description="The places' categories.")
    loss_type: Literal["CE", "BPR"] = Field(description="The loss of the last stage.")


class S3RecStages:
    """Self-supervised pretraining, and then next-place training."""

    stages = ("pretrain", "finetune")

    def __init__(self, config: Any, dataset: Any) -> None:
        config["item_attribute"] = "categories"
        super().__init__(config, dataset)  # type: ignore[call-arg]

    def begin_stage(self: Any, stage: str) -> None:
        self.train_stage = stage
        if stage == "finetune":
            self.loss_fct = BPRLoss() if self.loss_type == "BPR" else nn.CrossEntropyLoss()


class RaCTSettings(_PretrainedSettings):
    train_stage: Literal["actor_pretrain"] = Field(description=_ONE_RUN)


class RaCTStages:
    """The autoencoder, then the critic that imitates its NDCG, then the one against the other."""

    stages = ("actor_pretrain", "critic_pretrain", "finetune")

    def begin_stage(self: Any, stage: str) -> None:
        self.train_stage = stage
        self.metrics_k = min(self.metrics_k, self.n_items - 1)
        trains_critic = stage == "critic_pretrain"
        self.requires_grad_(not trains_critic)
        self.critic_net.requires_grad_(trains_critic)


class DistillationSettings(StagedSettings):
    phase: Literal["teacher_training"] = Field(description=_ONE_RUN)
    warm_up: None = Field(description=_ONE_RUN)
    teacher: Literal["CrossNet", "CIN"] = Field(description="The network to distil.")


class DistillationStages:
    """KD_DAGFM's teacher, then its student on the teacher's scores, then the student alone."""

    stages = ("teacher_training", "distillation", "finetuning")

    def __init__(self: Any, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)  # type: ignore[call-arg]
        # The student puts this on a GPU wherever there is one, whatever the run's device.
        self.student_network.adj_matrix = self.student_network.adj_matrix.to(self.device)

    def get_teacher_config(self, config: Any) -> dict[str, Any]:
        shared = {name: config[name] for name in ("embedding_size", "feature_num")}
        return shared | {name: config[f"t_{name}"] for name in ("depth", "cin")}

    def begin_stage(self, stage: str) -> None:
        self.phase = stage
