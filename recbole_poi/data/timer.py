"""Timing the stages of a run."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass
class StageTimer:
    """The stages of one run.

    Attributes:
        seconds: The time spent in each stage, not counting stages inside it.
        was_cached: For each stage that goes through the cache, whether it was found there.
        cached_training_seconds: What the cached stages that are part of a model's fit took when
            they were computed.
    """

    seconds: dict[str, float] = field(default_factory=dict)
    was_cached: dict[str, bool] = field(default_factory=dict)
    cached_training_seconds: float = 0.0

    @property
    def reused(self) -> list[str]:
        """The stages that an earlier run had computed."""
        return [stage for stage, found in self.was_cached.items() if found]

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        """Add the block's duration to a stage."""
        start = time.perf_counter()
        counted_before = sum(self.seconds.values())
        yield
        in_inner_stages = sum(self.seconds.values()) - counted_before
        spent = time.perf_counter() - start - in_inner_stages
        self.seconds[stage] = self.seconds.get(stage, 0) + spent
