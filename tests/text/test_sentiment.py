import numpy as np
import pyarrow as pa
import pytest
from helpers import tables
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from recbole_poi.data.indexed import SplitData
from recbole_poi.text.language import is_foreign
from recbole_poi.text.polarity import _pieces, score_texts
from recbole_poi.text.sentiment import sentiment, text_scores

SPANISH = "La comida estaba muy rica y el servicio fue rápido, volveremos pronto con los niños."


@pytest.mark.parametrize(
    "text",
    ["Excellent service as usual", "🍕🍕🍕", "12345", "https://example.com/" + "ab" * 40, ""],
)
def test_short_or_wordless_texts_are_not_called_foreign(text):
    assert not is_foreign(text, SentimentIntensityAnalyzer().lexicon)


def test_a_foreign_text_has_no_score():
    assert np.isnan(score_texts([SPANISH, " ", "очень вкусно и совсем недорого " * 3])).all()


def test_a_score_is_vaders_mean_over_sentences():
    sentences = ["The soup was GREAT!", "We sat down.", "Not good, sadly :("]
    vader = SentimentIntensityAnalyzer()
    expected = np.mean([vader.polarity_scores(sentence)["compound"] for sentence in sentences])
    assert score_texts([" ".join(sentences)]) == [pytest.approx(expected)]


def test_venue_words():
    assert np.sign(score_texts(["killer tacos", "to die for", "bland"])).tolist() == [1, 1, -1]


@pytest.mark.parametrize(
    ("sign", "texts"),
    [
        (1, ["To die for!", "The cake is TO-DIE-FOR", "This pizza is the bomb", "They nailed it"]),
        (1, ["🔥🔥🔥", "❤️❤️", "♥️", "👍🏽", "💯", "😋", "😍", "tacos🔥", "Damn good. No wait!"]),
        (
            -1,
            [
                "😠",
                "😡😡",
                "🤬",
                "👎",
                "🤮",
                "💩",
                "No seats and awful pizza",
                "Rude staff, no wifi",
            ],
        ),
    ],
)
def test_idioms_and_emoji_mean_what_reviewers_mean(sign, texts):
    assert np.sign(score_texts(texts)).tolist() == [sign] * len(texts)


@pytest.mark.parametrize(
    "text",
    [
        "No hay mejor café, me encanta",
        "Die Pizza war sehr lecker",
        "Le pain est délicieux",
        "Café sin azúcar, buenísimo",
        "🔪🌶️",
    ],
)
def test_foreign_words_and_things_are_not_read_as_english_feelings(text):
    assert np.isnan(score_texts([text])).all()


def test_pieces_are_bounded_and_lose_nothing():
    text = "😍" * 3000 + " good" * 2000
    pieces = list(_pieces(text))
    assert max(map(len, pieces)) <= 121
    assert "".join(pieces).replace(" ", "") == text.replace(" ", "")


def test_any_number_of_workers_agrees(town):
    texts = pa.array([*town.checkins["text"], SPANISH])
    np.testing.assert_array_equal(text_scores(texts, workers=1), text_scores(texts, workers=2))


def levels(rows, column):
    rows = [("u", place, "train", *values) for place, *values in rows]
    sentiment_levels = sentiment(
        SplitData.from_tables(tables(rows, f"user_id item_id split {column}")).training
    )
    return sentiment_levels and (
        " ".join(sentiment_levels.notes),
        sentiment_levels.levels.toarray()[1, 1:].tolist(),
    )


def test_reviews_are_averaged_and_then_mapped_to_levels():
    rows = [("a", "wonderful"), ("b", "awful"), ("c", "good"), ("c", "not good")]
    assert levels(rows, "text") == ("", [5, 1, 3])


def test_a_text_with_nothing_to_score_falls_back_on_its_rating():
    rows = [
        ("a", "wonderful", 1.0),
        ("b", "很好吃的餐厅", 5.0),
        ("c", "muy rico", 4.0),
        ("d", "", None),
    ]
    note, found = levels(rows, "text rating")
    assert found == [5, 5, 4, 0]
    assert "text (25.0%) and ratings (50.0%)" in note


@pytest.mark.parametrize(
    ("ratings", "expected"),
    [([4, 5, np.nan], [4, 5, 0]), ([10, 1, 5.5], [5, 1, 3]), ([0, 1, 0.5], [1, 5, 3])],
)
def test_ratings_are_rescaled_only_if_they_are_not_stars(ratings, expected):
    assert levels(zip("abc", ratings, strict=True), "rating")[1] == expected


def test_ready_levels_come_first_and_no_source_gives_nothing():
    assert levels([("a", 2.0, "wonderful")], "sentiment text")[1] == [2]
    assert levels([("a", "")], "text") is None
