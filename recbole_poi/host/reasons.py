"""A reason for a recommendation, as a sentence and as the facts behind it."""

from typing import Self


class Sentence(str):
    """A reason in English, which also keeps what an app needs to word it in another language.

    Attributes:
        kind: What it says, such as `distance`.
        place: The index of the user's place that it names, if any.
        figure: The number that it gives, if any.
        words: The category, the time or the topic that it names, if any.
    """

    kind: str
    place: int | None
    figure: float | None
    words: str | None

    def __new__(
        cls,
        text: str,
        kind: str = "other",
        *,
        place: int | None = None,
        figure: float | None = None,
        words: str | None = None,
    ) -> Self:
        sentence = super().__new__(cls, text)
        sentence.kind, sentence.place, sentence.figure, sentence.words = kind, place, figure, words
        return sentence
