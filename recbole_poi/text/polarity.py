"""Scoring texts with VADER. Worker processes import this file, so it imports little."""

import math
import re
import string
from collections.abc import Iterator
from functools import cache

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from recbole_poi.text.language import is_foreign

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
# VADER's time is quadratic in a piece's words, and it spells an emoji out as several words.
_LONGEST_PIECE = 400
_LONGEST_PIECE_WITH_EMOJI = 120
_PIECE = re.compile(
    rf"\S.{{0,{_LONGEST_PIECE_WITH_EMOJI}}}(?!\S)|\S{{{_LONGEST_PIECE_WITH_EMOJI}}}"
)

# Words that VADER lacks or misreads in reviews of venues, on its scale of -4 to 4. Model-labelled.
VENUE_WORDS = {
    **dict.fromkeys(("tasty", "flavorful", "yum", "scrumptious", "phenomenal", "killer"), 2.2),
    **dict.fromkeys(("attentive", "cozy", "juicy", "authentic", "gem", "affordable"), 1.6),
    **dict.fromkeys(("bland", "overpriced", "soggy", "overcooked", "undercooked"), -1.9),
    **dict.fromkeys(("tasteless", "flavorless", "inedible", "stale", "overrated"), -2.3),
    **dict.fromkeys(("mediocre", "underwhelming", "underwhelmed", "greasy", "meh"), -1.5),
}
# Idioms whose words VADER would read literally, and a word of the same meaning. Model-labelled.
_IDIOMS = {
    r"to[ -]die[ -]for|(?<=\bis )(?:the|da) bomb|(?<=\bwas )(?:the|da) bomb": "delicious",
    r"(?:killed|kills|killing|nailed|crushed) it": "excellent",
    r"(?:can(?:no|'|\N{RIGHT SINGLE QUOTATION MARK})?t) (?:go wrong|complain)": "good",
    r"(?:damn|crazy|insanely|stupid|ridiculously|wicked)(?= (?:good|tasty|delicious))": "very",
    r"no (?:wait|line|queue)s?": "nice",
}
_IDIOM = re.compile("|".join(rf"\b({idiom})\b" for idiom in _IDIOMS), re.IGNORECASE)
# VADER reads an emoji as its Unicode name, so fire is bad and a red heart is nothing. These read as
# a word, and other emoji that are not faces as nothing. Model-labelled.
_EMOJI_MEANINGS = {
    "love": "❤♥🧡💛💚💙💜🖤🤍🤎🩷💕💖💗💓💞💘💝❣😍🥰😘😻🫶",
    "great": "🔥💯👍👌👏🙌🤩🎉🥳🏆⭐🌟✨💣🤌😎😁😄😃😀",
    "delicious": "😋🤤",
    "angry": "😠😡🤬👿😤😾💢🖕",
    "disgusting": "🤮🤢💩",
    "bad": "👎🙄😒😑😖😫🤦💔",
}


@cache
def _analyzer() -> SentimentIntensityAnalyzer:
    analyzer = SentimentIntensityAnalyzer()
    analyzer.lexicon.update(VENUE_WORDS)
    names = {emoji: name if "face" in name else "" for emoji, name in analyzer.emojis.items()}
    names |= {emoji: word for word, emojis in _EMOJI_MEANINGS.items() for emoji in emojis}
    # The space parts a name from what follows, such as a skin tone or a variation selector.
    analyzer.emojis = {emoji: f"{name} " for emoji, name in names.items()}
    return analyzer


def score_texts(texts: list[str]) -> list[float]:
    """Return each text's mean compound score over its sentences.

    It is NaN for a text that is not English or has no word that VADER knows: zero would pass for a
    lukewarm review.
    """
    lexicon = _analyzer().lexicon
    return [math.nan if is_foreign(text, lexicon) else _score(text) for text in texts]


def _score(text: str) -> float:
    meanings = list(_IDIOMS.values())
    text = _IDIOM.sub(lambda idiom: meanings[(idiom.lastindex or 0) - 1], text)
    scores = [_score_piece(piece) for piece in _pieces(text)]
    return sum(scores) / len(scores) if any(scores) else math.nan


def _pieces(text: str) -> Iterator[str]:
    for sentence in _SENTENCE_END.split(text):
        if len(sentence) > (_LONGEST_PIECE if sentence.isascii() else _LONGEST_PIECE_WITH_EMOJI):
            yield from _PIECE.findall(sentence)
        elif sentence.strip():
            yield sentence


def _score_piece(piece: str) -> float:
    analyzer = _analyzer()
    if piece.isascii():  # VADER gives zero to a piece with no word of its lexicon.
        words = piece.lower().split()
        bare = [word.strip(string.punctuation) for word in words]
        if analyzer.lexicon.keys().isdisjoint(words + bare):
            return 0.0
    return analyzer.polarity_scores(piece)["compound"]
