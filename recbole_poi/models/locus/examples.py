"""Training cases, cut from the training rows to look like the task's own."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from recbole_poi.data.cache import Arrays
from recbole_poi.data.cases import histories_before
from recbole_poi.data.training import TrainingData
from recbole_poi.data.visits import Histories, count_matrix, spans
from recbole_poi.errors import UserError
from recbole_poi.models.locus.profiles import fold_of_users
from recbole_poi.models.locus.signals import Signals
from recbole_poi.models.workers import each_block

# Under discover a history is at least this share of a user's rows, and the targets are the rows
# after it, up to this share of its length: what a 70/10/20 split holds out.
_SHORTEST_HISTORY, _HORIZON = 0.3, 0.43
_CUTS_PER_USER = 8


@dataclass(frozen=True)
class Questions:
    """Histories and their `[cases, places]` targets."""

    histories: Histories
    targets: sp.csr_array


def cut_questions(
    data: TrainingData, task: str, rng: np.random.Generator, *, most: int, reveal_time: bool
) -> Questions:
    """Cut users' training rows into a history and what came next."""
    visits = data.visits
    if not data.in_order:
        visits = visits.take(np.lexsort((rng.random(len(visits)), visits.user)))
    known = np.arange(len(visits)) - visits.first_row
    total = np.bincount(visits.user)[visits.user]
    usable = known > 0
    if task == "discover":
        # Each user is one evaluation case, so heavy users must not outweigh light ones.
        chance = _CUTS_PER_USER / ((1 - _SHORTEST_HISTORY) * total)
        usable &= (known >= _SHORTEST_HISTORY * total) & (rng.random(len(visits)) < chance)
    rows = np.sort(rng.permutation(np.flatnonzero(usable))[:most])
    horizon = np.ceil(_HORIZON * known[rows]).astype(np.int64) if task == "discover" else 1
    case, later = spans(rows, rows + np.minimum(horizon, (total - known)[rows]))
    targets = count_matrix(case, visits.place[later], (len(rows), len(data.places))).sign()
    return Questions(histories_before(visits, rows, reveal_time=reveal_time), targets)


def make_examples(questions: Questions, signals: Signals, profiles: list[Arrays]) -> Arrays:
    """Return the shortlists that hold a target, with `labels` marking the targets."""
    histories, n_folds = questions.histories, len(profiles) - 1
    fold = fold_of_users(len(signals.crowd.place_ends) - 1, n_folds)[histories.user]

    def work(cases: np.ndarray) -> Arrays:
        lists, _ = signals.shortlist(histories.take(cases), profiles[fold[cases[0]]])
        labels = np.take_along_axis(questions.targets[cases].toarray(), lists.places, axis=1)
        useful = labels.any(axis=1)
        return {name: part[useful] for name, part in {**vars(lists), "labels": labels}.items()}

    by_fold = [np.flatnonzero(fold == number) for number in range(n_folds)]
    blocks = [cases[block] for cases in by_fold for block in signals.blocks(len(cases))]
    examples: Arrays = {}
    filled = 0
    for block in each_block(work, blocks):
        for name, part in block.items():
            if name not in examples:
                examples[name] = np.empty((len(histories), *part.shape[1:]), dtype=part.dtype)
            examples[name][filled : filled + len(part)] = part
        filled += len(block["labels"])
    if not filled:
        raise UserError("Locus has nothing to learn from: users need more training check-ins.")
    return {name: part[:filled] for name, part in examples.items()}
