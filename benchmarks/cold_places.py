"""Locus on places with no training row, beside ranking them by distance or by category."""

import argparse
from pathlib import Path

import numpy as np

import recbole_poi
from recbole_poi.data.geo import distance_km
from recbole_poi.models.closed_form import ClosedForm
from recbole_poi.ops.indexing import unit_rows


class CategoryLikeness(ClosedForm):
    """The summed cosine between a place's categories and those of the user's places."""

    reads_history = True

    def __init__(self, config, dataset):
        super().__init__(config, dataset)
        self.kinds = unit_rows(dataset.training.places.category_matrix)

    def score(self, histories):
        return (histories.visited(self.n_items) @ self.kinds @ self.kinds.T).toarray()


class Nearness(ClosedForm):
    """A kernel density around the user's places."""

    reads_history = True

    def __init__(self, config, dataset):
        super().__init__(config, dataset)
        where = dataset.training.places.coordinates
        self.kernel = np.nan_to_num(1 / (1 + distance_km(where[:, None], where)))

    def score(self, histories):
        return histories.visited(self.n_items) @ self.kernel


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    settings = {"data_path": args.folder.parent, "cold_places": 0.1, "output": args.output}
    outcome = recbole_poi.compare(
        ["Locus", Nearness, CategoryLikeness], args.folder.name, **settings
    )
    for name, (run,) in outcome.runs.items():
        print(f"{name}: NDCG@10 {run.valid['ndcg@10']:.4f} valid, {run.test['ndcg@10']:.4f} test")
