"""A user's own vectors reach the model's table, aligned by id."""

import numpy as np
import pandas as pd
import pytest

import recbole_poi
from recbole_poi import UserError
from recbole_poi.embeddings.from_file import vectors_from_file
from recbole_poi.embeddings.vectors import save_word2vec

IDS = ["007", "NA", "a b", "7", "other"]
VECTORS = np.random.default_rng(0).normal(size=(5, 3))
TABLE = pd.DataFrame(VECTORS, pd.Index(IDS, name="item_id"))
WRITERS = {
    "header.csv": TABLE.to_csv,
    "named.csv": lambda file: TABLE.add_prefix("v").to_csv(file, encoding="utf-8-sig"),
    "bare.tsv": lambda file: TABLE.to_csv(file, sep="\t", header=False, lineterminator="\r\n"),
    "wide.parquet": TABLE.add_prefix("v").to_parquet,
    "lists.parquet": pd.DataFrame({"id": IDS, "vector": list(VECTORS)}).to_parquet,
    "arrays.npz": lambda file: np.savez(file, ids=IDS, vectors=VECTORS),
    "word2vec.txt": lambda file: save_word2vec(file, IDS, VECTORS),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("size", [3, 8])
def test_each_format_keeps_the_vectors_geometry(name, size, tmp_path):
    WRITERS[name](tmp_path / name)
    vectors, found = vectors_from_file(
        tmp_path / name, ["[PAD]", "7", "new", "a b", "NA", "007"], size
    )
    expected = VECTORS[[3, 2, 1, 0]] - VECTORS[:4].mean(axis=0)
    products, wanted = vectors[[1, 3, 4, 5]] @ vectors[[1, 3, 4, 5]].T, expected @ expected.T
    np.testing.assert_allclose(products / products[0, 0], wanted / wanted[0, 0], atol=1e-5)
    assert found == 4 and not vectors[[0, 2]].any()


def test_longer_vectors_keep_their_main_direction(tmp_path):
    (tmp_path / "v.csv").write_text("a,0.1,-5\nb,-0.2,0\nc,0.1,5\n")
    vectors, _ = vectors_from_file(tmp_path / "v.csv", list("abc"), 1)
    np.testing.assert_allclose(abs(vectors[:, 0]), [1.5**0.5, 0, 1.5**0.5], atol=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,.5\na,.7", "two vectors"),
        ("x,.5\ny,.7", "No id"),
        ("a,.5,.1\nb,.7", "Cannot read"),
        ("", "Cannot read"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(text, cause, tmp_path):
    (tmp_path / "v.csv").write_text(text)
    with pytest.raises(UserError, match=cause):
        vectors_from_file(tmp_path / "v.csv", list("ab"), 2)


def test_a_run_reports_the_coverage_and_loads_without_the_file(run, town, tmp_path):
    ids, file = town.places["item_id"][:45], tmp_path / "mine.npz"
    np.savez(file, ids=list(ids), vectors=np.random.default_rng(0).normal(size=(45, 100)))
    result = run("GRU", poi_embedding=file, freeze_poi_embedding=True)
    assert result.model == "GRU+mine"
    assert "mine.npz has vectors for 45 of 90 places (50%)." in result.notes
    table = np.load(result.output / "weights.npz")["state/item_embedding.weight"]
    assert table.any(axis=1).sum() == 45
    file.unlink()
    assert len(recbole_poi.load(result.output).recommend(user="u1")) == 10
