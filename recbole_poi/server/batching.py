"""Answering together the requests that wait at one moment, and differ only in their user.

Most of the cost of one answer is the same for a batch of them, so a busy server catches up.
"""

import asyncio
from typing import Any

from recbole_poi.serving.answer import Answer
from recbole_poi.serving.service import Service


class Batcher:
    """Gathers requests for one turn of the event loop, so that none waits for a later one."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[Service, str], tuple[list[Any], asyncio.Task[list[Answer]]]] = {}

    async def answer(self, service: Service, user: Any, options: dict[str, Any]) -> Answer:
        """Return what `service.for_one` gives this user."""
        if not service.can_join_others(user, options):
            return service.for_one(user, **options)[0]
        key = service, repr(options)

        async def answer_all() -> list[Answer]:
            users, _ = self._waiting.pop(key)
            return service.for_each(users, options)

        if key not in self._waiting:
            self._waiting[key] = [], asyncio.create_task(answer_all())
        users, answering = self._waiting[key]
        position = len(users)
        users.append(user)
        return (await asyncio.shield(answering))[position]  # One caller's leaving stops no other.
