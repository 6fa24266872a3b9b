"""Cutting reviews and posts into words."""

import re
import unicodedata
from functools import cache

_NOT_WORDS = re.compile(r"(?:https?://|www\.)\S+|(?<![\w.+-])[\w.+-]*@[\w.]+", re.IGNORECASE)
_HASHTAG = re.compile(r"#(\w+)")
_CAMEL_CASE_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_EMOJI = "\u2600-\u27bf\u2b50\U0001f300-\U0001f3fa\U0001f400-\U0001faff"  # Not the skin tones.
_MARKS = "\u0300-\u036f\u0483-\u0489\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0e4e"
_WORD = re.compile(rf"(?:[^\W_]|[{_MARKS}])+(?:'[^\W_]+)*|[\U0001f1e6-\U0001f1ff]{{2}}|[{_EMOJI}]")
# Scripts that put no space between words: Han, hiragana, and Thai, Lao, Burmese and Khmer.
_UNSPACED = re.compile(
    "[\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]+|[\u3041-\u309f]+"
    "|[\u0e01-\u0eff\u1000-\u1049\u1780-\u17d3]+"
)
_KATAKANA_WORD = re.compile("[\u30a1-\u30fa\u30fc-\u30ff]+")
_HIRAGANA = re.compile("[\u3041-\u309f]")
_LONGEST_WORD = 40
_PUNCTUATION = '.,!?:;()"*'
_CONTRACTION = re.compile(r"'(?:s|d|m|ll|re|ve)$")


@cache
def stop_words() -> frozenset[str]:
    """Return scikit-learn's English stop words."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return ENGLISH_STOP_WORDS


def tokenize(text: str) -> list[str]:
    """Return the content words of a text, in lower case.

    Links, mentions, e-mail addresses, numbers and stop words are dropped. A hashtag gives its
    words (`#CentralPark` gives "central" and "park") and each emoji is a word. Chinese,
    Japanese and other unspaced scripts give each pair of adjacent characters, as search engines do.
    No token spans white space, so a text may be cut there first.
    """
    if (bare := text.strip(_PUNCTUATION)).isascii() and bare.isalpha():  # Most pieces of a text.
        return [bare.lower()] if _has_content(bare.lower()) else []
    text = unicodedata.normalize("NFKC", text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = _NOT_WORDS.sub(" ", text)
    text = _HASHTAG.sub(lambda tag: " " + _CAMEL_CASE_JOINT.sub(" ", tag[1]), text).lower()
    pairs = [pair for run in _UNSPACED.findall(text) for pair in _character_pairs(run)]
    text = _KATAKANA_WORD.sub(r" \g<0> ", _UNSPACED.sub(" ", text))
    words = (_CONTRACTION.sub("", word) for word in _WORD.findall(text))
    return [word for word in words if _has_content(word)] + pairs


def _character_pairs(run: str) -> list[str]:
    if len(run) > 1:
        return [run[start : start + 2] for start in range(len(run) - 1)]
    return [] if _HIRAGANA.match(run) else [run]  # A lone hiragana is a grammatical particle.


def _has_content(word: str) -> bool:
    shortest = 2 if word.isascii() else 1
    if not shortest <= len(word) <= _LONGEST_WORD:
        return False
    return not (word in stop_words() or word.isdigit() or word.endswith("n't"))
