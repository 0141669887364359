"""The progress of a long loop: a log line now and then, and a call to whoever displays it."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta

log = logging.getLogger("contrastlab")

SECONDS_BETWEEN_LINES = 20


class Progress:
    def __init__(self, unit: str, total: int) -> None:
        self.unit, self.total, self.done, self.detail = unit, total, 0, ""
        self.began = self.last_line = time.monotonic()
        self.first = 0
        """What was done before this process began."""

    @property
    def seconds_left(self) -> float | None:
        if self.done <= self.first:
            return None
        return (time.monotonic() - self.began) * (self.total - self.done) / (self.done - self.first)

    def update(self, done: int, detail: str = "") -> None:
        self.done, self.detail, now = done, detail, time.monotonic()
        if display := _display.get():
            display(self)
        if done < self.total and now - self.last_line < SECONDS_BETWEEN_LINES:
            return
        self.last_line, left = now, self.seconds_left
        parts = [
            f"{self.unit} {done:,}/{self.total:,}",
            detail,
            f"{clock(now - self.began)} so far",
        ]
        if left and left > 0:
            parts.append(f"{clock(left)} to go")
        log.info(", ".join(filter(None, parts)))


_display = ContextVar[Callable[[Progress], None] | None]("display", default=None)


@contextmanager
def displaying_progress(display: Callable[[Progress], None]) -> Iterator[None]:
    """Calls `display` at every update inside the block."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


def clock(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))
