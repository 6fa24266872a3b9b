"""What one run learned, as the papers picture it: CARec's topics, and CAPE's words and places."""

import os
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from recbole_poi.artifacts.layout import VECTORS, WORD_VECTORS
from recbole_poi.artifacts.run_folder import read_run
from recbole_poi.data import columns as col
from recbole_poi.data.privacy import MIN_PEOPLE, private_places
from recbole_poi.embeddings.from_file import read_vectors
from recbole_poi.errors import RequestError, UnknownIdError
from recbole_poi.reports.pages import Chart, axis, chart_text, series, write_page

_WORDS_SHOWN, _EXAMPLES, _PLACES_PLOTTED, _KINDS_COLOURED = 10, 8, 1000, 10


class RunReport:
    """Reads a run folder. Private places, and those with few visitors, are never shown.

    Example:
        >>> from recbole_poi import run
        >>> result = run("CARec", "demo", epochs=1, n_topics=5)
        >>> list(RunReport(result.output).topics())
        ['topic', 'weight', 'words', 'places']
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._folder = Path(folder).expanduser()
        self._run = read_run(self._folder)
        self._places = self._run.data.training.places
        self._visitors = self._run.data.training.visited.sum(axis=0)
        self._is_shown = (self._visitors >= MIN_PEOPLE) & ~private_places(
            self._places, self._visitors
        )
        self._labels = np.array(
            [n or i for n, i in zip(self._places.names, self._places.ids, strict=True)]
        )

    def topics(self) -> pd.DataFrame:
        """Return CARec's topics, heaviest first: their mean weight in users, words and places."""
        model = self._run.model
        if not self._has_topics:
            raise RequestError("Only a CARec that was trained on text has topics.")
        weights = model.user_topics[np.diff(self._run.data.training.counts.indptr) > 0].mean(axis=0)
        shown = np.flatnonzero(self._is_shown)
        typical = shown[np.argsort(-model.place_topics[shown], axis=0, kind="stable")[:3].T]
        columns = {
            "topic": np.arange(1, len(weights) + 1),
            "weight": weights,
            "words": model.topic_words[:, :_WORDS_SHOWN].tolist(),
            "places": self._labels[typical].tolist(),
        }
        return pd.DataFrame(columns).sort_values("weight", ascending=False, ignore_index=True)

    def nearest_words(self, place: str, top: int = 10) -> pd.DataFrame:
        """Return the words whose CAPE vectors have the highest cosine with a place's."""
        words = self._unit_vectors(WORD_VECTORS)
        return _best(words @ self._vector_of(place), "word", top)

    def nearest_places(
        self, place: str | None = None, *, word: str | None = None, top: int = 10
    ) -> pd.DataFrame:
        """Return the places whose starting vectors are nearest to a place's, or to a word's."""
        if (place is None) == (word is None):
            raise RequestError("Give either a place or a word.")
        if place is not None:
            cosines = (self._place_vectors @ self._vector_of(place)).drop(str(place))
        else:
            words = self._unit_vectors(WORD_VECTORS)
            if str(word).lower() not in words.index:
                raise UnknownIdError(f"CAPE has no vector for the word {word!r}.")
            cosines = self._place_vectors @ words.loc[str(word).lower()]
        best = _best(cosines, col.PLACE, top)
        return best.assign(
            name=self._labels[pd.Index(self._places.ids).get_indexer(best[col.PLACE])]
        )

    def projection(self) -> pd.DataFrame:
        """Return the most visited places' starting vectors in two dimensions, by t-SNE."""
        from sklearn.manifold import TSNE

        chosen = self._most_visited(_PLACES_PLOTTED)
        if len(chosen) < 4:
            raise RequestError("Too few places have enough visitors to be plotted.")
        ids = np.array(self._places.ids)[chosen]
        tsne = TSNE(perplexity=min(30, (len(chosen) - 1) / 3), random_state=0)
        x, y = tsne.fit_transform(self._place_vectors.loc[ids].to_numpy()).T
        kinds = [next(iter(self._places.categories[place][-1:]), "") for place in chosen]
        return pd.DataFrame(
            {col.PLACE: ids, "name": self._labels[chosen], "category": kinds, "x": x, "y": y}
        )

    def write(self, file: str | os.PathLike[str]) -> None:
        """Write the metrics, the learning curve and whichever of those the run has, as one page."""
        result, charts, examples = self._run.result, [], []
        if len(result.curve) > 1:
            x, y = [p.epoch for p in result.curve], [p.valid for p in result.curve]
            layout = {"xaxis": axis("epoch"), "yaxis": axis("validation score")}
            charts.append(Chart("Learning curve", [series(result.model, 0, x=x, y=y)], layout))
        if (self._folder / VECTORS).exists() and self._is_shown.sum() >= 4:
            charts.append(self._scatter())
            has_words = (self._folder / WORD_VECTORS).exists()
            for place in self._most_visited(_EXAMPLES):
                own = self._places.ids[place]
                words = self.nearest_words(own)["word"] if has_words else []
                examples.append(
                    (
                        self._labels[place],
                        list(words),
                        list(self.nearest_places(own, top=5)["name"]),
                    )
                )
        topics = list(self.topics().itertuples()) if self._has_topics else []
        title = f"{result.model} on {result.dataset}"
        content = {"result": result, "charts": charts, "examples": examples, "topics": topics}
        write_page(Path(file).expanduser(), "run.html", title=title, **content)

    @property
    def _has_topics(self) -> bool:
        return bool(np.size(getattr(self._run.model, "topic_words", [])))

    @cached_property
    def _place_vectors(self) -> pd.DataFrame:
        return self._unit_vectors(VECTORS).loc[np.array(self._places.ids)[self._is_shown]]

    def _unit_vectors(self, name: str) -> pd.DataFrame:
        if not (self._folder / name).exists():
            raise RequestError(f"{self._folder} has no {name}. Train a model such as GRU+CAPE.")
        vectors = read_vectors(self._folder / name)
        return vectors.div(np.maximum(np.linalg.norm(vectors, axis=1), 1e-12), axis=0)

    def _vector_of(self, place: str) -> pd.Series:
        if str(place) not in self._place_vectors.index:
            raise UnknownIdError(
                f"No public place with {MIN_PEOPLE} visitors has the id {place!r}."
            )
        return self._place_vectors.loc[str(place)]

    def _most_visited(self, count: int) -> np.ndarray:
        order = np.argsort(-self._visitors, kind="stable")
        return order[self._is_shown[order]][:count]

    def _scatter(self) -> Chart:
        points = self.projection()
        commonest = points["category"].replace("", None).value_counts().index[:_KINDS_COLOURED]
        groups = {kind: points[points["category"] == kind] for kind in commonest}
        groups["other"] = points[~points["category"].isin(commonest)]
        traces = [
            series(
                kind,
                number,
                x=own["x"].tolist(),
                y=own["y"].tolist(),
                mode="markers",
                text=list(map(chart_text, own["name"])),
            )
            for number, (kind, own) in enumerate(groups.items())
        ]
        traces[-1]["marker"] = {"color": "#ccd1d7", "size": 5}
        layout = {"xaxis": {"visible": False}, "yaxis": {"visible": False}}
        return Chart("The places' starting vectors, by t-SNE", traces[::-1], layout)


def _best(cosines: pd.Series, name: str, top: int) -> pd.DataFrame:
    return cosines.nlargest(top).rename("cosine").rename_axis(name).reset_index()
