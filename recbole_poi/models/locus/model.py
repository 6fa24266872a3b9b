"""Locus as a RecBole model."""

import copy
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import GeneralRecommender
from recbole.utils import InputType

from recbole_poi.data.cache import Arrays
from recbole_poi.data.visits import Histories
from recbole_poi.errors import UserError
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.queries import Query
from recbole_poi.models.locus.examples import cut_questions, make_examples
from recbole_poi.models.locus.network import Network
from recbole_poi.models.locus.profiles import PROFILED, fit_profiles, opinions_of_pairs
from recbole_poi.models.locus.reasons import Evidence, Teller, effects, neutral_rating
from recbole_poi.models.locus.signals import GROUPS, Shortlists, Signals, usable_groups
from recbole_poi.models.whole_rows import WholeRows
from recbole_poi.models.workers import each_block

_FOLDS = 5
_SAMPLE_FOR_SCALE = 2000
# Places off the shortlist follow it, in the order of their rough scores.
_LOWEST_LISTED, _UNLISTED = -60.0, -100.0


class Locus(WholeRows, GeneralRecommender):
    """Scores a place from what is known of it and of the user's history, with no table of ids.

    A cheap score ranks every place, and a network re-ranks the head from named signals.
    """

    input_type = InputType.POINTWISE
    reads_history = reads_text = serves_new_users = True
    other_parameter_name: tuple[str, ...] = ()

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        data, task = dataset.training, config["task"]
        usable = usable_groups(data, task)
        groups = [group for group in GROUPS if group in config["signals"] and group in usable]
        if not groups:
            raise UserError(f"This data has input only for these signals: {', '.join(usable)}.")
        self.notes = (f"Signals: {', '.join(groups)}.",)
        self.signals = Signals(data, groups, task, config["shortlist_size"])
        self.catalogue, categories = data.places, data.places.category_matrix
        if "category" not in groups:
            categories = sp.csr_array((self.n_items, 0))
        self.learner = Network(len(self.signals.names), categories, config["hidden_size"])
        # Scoring uses a running average of the weights, which is steadier than the last step.
        self.network = copy.deepcopy(self.learner).requires_grad_(False)
        self.steps, self.signal_dropout = 0, config["signal_dropout"]
        self.examples: Arrays = {}
        tables = [f"{group}_table" for group in groups if group in PROFILED]
        self.load_other_parameter(dict.fromkeys(tables))
        self.other_parameter_name = (*tables, "n_writers", "n_raters")
        # How many people each place's text and opinion come from. A run folder of 0.1.0 does not
        # say, and is taken to have one wherever it may have any.
        self.n_writers = np.full(self.n_items, int(data.text is not None))
        self.n_raters = np.ones(self.n_items, dtype=np.int64)
        self.neutral_rating = neutral_rating(data.known_rating)

    @property
    def profiles(self) -> Arrays:
        """The tables fitted on every user's training rows, by group."""
        return {g: getattr(self, f"{g}_table") for g in self.signals.groups if g in PROFILED}

    def prepare(self, dataset: PlaceDataset) -> None:
        """Fit the places' tables, and compute the signals of the training cases."""
        config, data = dataset.config, dataset.training
        profiles = fit_profiles(data, self.signals.groups, _FOLDS)
        self.load_other_parameter({f"{g}_table": table.copy() for g, table in profiles[-1].items()})
        self.n_writers = data.count_writers()
        if "opinion" in self.signals.groups:
            self.n_raters = np.bincount(opinions_of_pairs(data).col, minlength=self.n_items)
        if empty := [group for group, table in self.profiles.items() if not table.any()]:
            self.notes += (f"The data gave nothing usable for: {', '.join(empty)}.",)
        rng, reveal = np.random.default_rng(config["seed"]), config["query_time"] == "target"
        most = config["training_cases"]
        questions = cut_questions(data, config["task"], rng, most=most, reveal_time=reveal)
        with data.stages.timed("signals"):
            self.examples = make_examples(questions, self.signals, profiles)
        sample = rng.permutation(len(self.examples["values"]))[:_SAMPLE_FOR_SCALE]
        self.learner.standardize_for(torch.from_numpy(self.examples["values"][sample]))
        self.network.load_state_dict(self.learner.state_dict())

    def batches(self, dataset: PlaceDataset, rng: np.random.Generator) -> Iterator[Interaction]:
        """Yield the training cases in a new order."""
        order = rng.permutation(len(self.examples["labels"]))
        size = dataset.config["train_batch_size"]
        for cases in np.array_split(order, -(-len(order) // size)):
            yield Interaction({k: torch.from_numpy(v[cases]) for k, v in self.examples.items()})
            self._average(memory=min(len(order) // size + 1, 500))

    def calculate_loss(self, interaction: Interaction) -> torch.Tensor:
        """Return the cross-entropy of each shortlist's softmax against its targets."""
        fields = {name: interaction[name] for name in Shortlists.__annotations__}
        if self.signal_dropout:  # A dropped signal takes its usual value for a whole shortlist.
            dropped = torch.rand_like(fields["values"][:, :1].float()) < self.signal_dropout
            fields["values"] = torch.where(dropped, self.learner.mean, fields["values"])
        scores = self.learner(**fields)
        labels = interaction["labels"]
        losses = -(scores.log_softmax(dim=1) * labels).sum(dim=1) / labels.sum(dim=1).sqrt()
        return losses.mean()

    def full_sort_predict(self, interaction: Query) -> torch.Tensor:
        """Score every place."""
        histories = interaction.histories
        blocks = [histories.take(block) for block in self.signals.blocks(len(histories))]
        return torch.cat(list(each_block(self._score, blocks)))

    def explain(self, histories: Histories, places: np.ndarray) -> list[list[list[str]]]:
        """Name the signals that raised each place's score. A place off the shortlist has none."""
        told = super().explain(histories, places)
        evidence = Evidence(self.profiles, self.n_writers, self.n_raters, self.neutral_rating)
        shortlist = partial(self.signals.shortlist, profiles=self.profiles)
        for block in self.signals.blocks(len(histories)):
            [(lists, _)] = each_block(shortlist, [histories.take(block)])
            matches = lists.places[:, :, None] == np.where(places > 0, places, -1)[block, None]
            falls = effects(self.rerank, lists, self.signals.names, matches.any(axis=2))
            for case, slot, shown in np.argwhere(matches):
                history = histories.take(block).take(slice(case, case + 1))
                teller = Teller(history, self.catalogue, self.signals, evidence)
                own = {topic: fall[case, slot] for topic, fall in falls.items()}
                sentences = teller.reasons(lists.places[case, slot], own)
                told[block.start + case][shown] = sentences
        return told

    def rerank(self, lists: Shortlists) -> torch.Tensor:
        """Return the network's `[cases, candidates]` scores, on the CPU."""
        fields = (torch.from_numpy(field).to(self.device) for field in vars(lists).values())
        return self.network(*fields).cpu()

    def _score(self, histories: Histories) -> torch.Tensor:
        lists, rough = self.signals.shortlist(histories, self.profiles)
        listed = self.rerank(lists).log_softmax(dim=1).clamp(min=_LOWEST_LISTED)
        scores = torch.from_numpy(rough).log_().add_(_UNLISTED)
        return scores.scatter_(1, torch.from_numpy(lists.places), listed)

    @torch.no_grad()
    def _average(self, memory: int) -> None:
        self.steps += 1
        share = max(1 / memory, 4 / (self.steps + 3))
        for slow, fast in zip(self.network.parameters(), self.learner.parameters(), strict=True):
            slow.lerp_(fast, share)
