import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse as sp
from helpers import tables

from recbole_poi.data.indexed import SplitData
from recbole_poi.text import documents as module
from recbole_poi.text.documents import count_words, documents
from recbole_poi.text.keywords import top_words
from recbole_poi.text.tokens import tokenize


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The TACOS weren't bad; Joe\u2019s salsa, 10/10!", ["tacos", "bad", "joe", "salsa"]),
        ("#CentralPark#NYCFood #brunch_time", ["central", "park", "nyc", "food", "brunch", "time"]),
        ("dinner @some.one https://example.com/a?b=c me@example.com", ["dinner"]),
        ("pizza🍕🍕 👍🏽 🇮🇹", ["pizza", "🍕", "🍕", "👍", "🇮🇹"]),
        ("cafe\u0301\u00a0Café", ["café", "café"]),
        ("स्वादिष्ट вкусно", ["स्वादिष्ट", "вкусно"]),
    ],
)
def test_tokens(text, words):
    assert tokenize(text) == words


def test_punctuation_around_a_word_changes_nothing():
    assert tokenize("Ewww....") == tokenize('("ewww")') == ["ewww"]


def test_counts_equal_a_plain_loop_across_blocks(town, monkeypatch):
    monkeypatch.setattr(module, "_TEXTS_PER_BLOCK", 7)
    texts = ["", *town.checkins["text"][:30], " #OpenLate 🍕\n\nok ", ""]
    words, counts = count_words(pa.chunked_array([texts]))
    assert words.tolist() == sorted({word for text in texts for word in tokenize(text)})
    assert counts.toarray().tolist() == [[tokenize(t).count(w) for w in words] for t in texts]


def test_a_places_document_is_its_description_and_training_texts():
    rows = [("u", "p", "train", "noodles noodles"), ("u", "p", "test", "secret")]
    places = {"item_id": ["p"], "name": ["Lotus"], "categories": [["Thai"]], "tags": [["spicy"]]}
    data = SplitData.from_tables(tables(rows, "user_id item_id split text", places))
    bags = documents(data.training)
    assert bags.words.tolist() == ["lotus", "noodles", "spicy", "thai"]
    assert bags.places.toarray()[1].tolist() == [1, 2, 1, 1]
    assert bags.users.toarray()[1].tolist() == [0, 2, 0, 0]


def test_top_words_rank_by_tf_over_df():
    counts = sp.csr_array(np.array([[9, 2, 1, 4], [1, 0, 0, 1], [1, 1, 0, 0]], dtype=np.float32))
    best = top_words(counts, count=4, min_places=1, weighting="ratio")
    assert best[0].tolist() == [0, 3, 1, 2]  # 9/3, 4/2, then 2/2 before 1/1 on TF.
    assert top_words(counts, count=4, min_places=2, weighting="log")[0].tolist() == [3, 1, 0, -1]


@pytest.mark.parametrize(
    ("first", "second", "shared"),
    [
        ("这家火锅很好吃，服务也周到", "我最喜欢四川火锅", "火锅"),  # noqa: RUF001
        ("ここのラーメンは最高です", "味噌ラーメンを食べた", "ラーメン"),
        ("新鮮な寿司が美味しい", "寿司屋に行きました", "寿司"),
        ("ต้มยำกุ้งอร่อยมาก", "ชอบต้มยำ", "มย"),
    ],
)
def test_texts_without_spaces_share_the_words_that_they_share(first, second, shared):
    assert shared in set(tokenize(first)) & set(tokenize(second))
    assert max(map(len, tokenize(first))) <= 4


def test_latin_words_inside_unspaced_text_stay_whole():
    assert sorted(tokenize("Starbucks的咖啡")) == ["starbucks", "咖啡", "的咖"]
