"""Telling which texts are not English."""

import re
from collections.abc import Container
from functools import cache

from langdetect import PROFILES_DIRECTORY, DetectorFactory, LangDetectException

# Frequent in English, and not frequent in the other languages of the Latin alphabet.
_ENGLISH = frozenset(
    """the and with this that they you for were have are but not it very my our of there from
    your get had their great good place food at""".split()  # noqa: SIM905
)
# English words of sentiment that are everyday words of another European language. Model-labelled.
_FALSE_FRIENDS = frozenset(
    """ass bad ban bitter brave care chance cut dear dick die dire fan fat fine gift god gross ha
    hell lame lie mad no ok pain pressure sentence sin sure top tout vile war""".split()  # noqa: SIM905
)
_PLAIN_SHARE = 0.08
_MIN_LETTERS = 40
_SAMPLE_LENGTH = 600
_TAGS_AND_LINKS = re.compile(r"[#@]\w+|https?://\S+")
_LETTERS = re.compile(r"[^\W\d_]+")


@cache
def _detectors() -> DetectorFactory:
    factory = DetectorFactory()
    factory.load_profile(PROFILES_DIRECTORY)
    factory.set_seed(0)
    return factory


def is_foreign(text: str, sentiment_words: Container[str]) -> bool:
    """Return whether a text is surely in another language.

    langdetect is slow, and unreliable on a few words, so it is not asked about a text that is
    plainly English. It is asked about a short one only if most of its `sentiment_words` also occur
    in other languages, since any other short foreign text gets no score anyway.
    """
    words = _LETTERS.findall(_TAGS_AND_LINKS.sub(" ", text[:_SAMPLE_LENGTH]).lower())
    if sum(word in _ENGLISH for word in words) >= _PLAIN_SHARE * len(words):
        return False
    if sum(map(len, words)) < _MIN_LETTERS:
        doubtful = sum(word in _FALSE_FRIENDS for word in words)
        sure = sum(word in sentiment_words and word not in _FALSE_FRIENDS for word in words)
        if doubtful <= sure:
            return False
    detector = _detectors().create()
    detector.append(" ".join(words))
    try:
        return all(guess.lang != "en" for guess in detector.get_probabilities())
    except LangDetectException:  # Letters of a script that it has no profile for.
        return True
