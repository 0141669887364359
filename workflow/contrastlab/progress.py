"""Progress as periodic log lines, which unlike bars stay readable when jobs run side by side."""

import logging
import time
from datetime import timedelta

log = logging.getLogger("contrastlab")

SECONDS_BETWEEN_LINES = 20


class Progress:
    def __init__(self, unit: str, total: int) -> None:
        self.unit, self.total = unit, total
        self.began = self.last_line = time.monotonic()
        self.first = 0
        """What was done before this process began."""

    def update(self, done: int, detail: str = "") -> None:
        now = time.monotonic()
        if done < self.total and now - self.last_line < SECONDS_BETWEEN_LINES:
            return
        self.last_line = now
        elapsed = now - self.began
        parts = [f"{self.unit} {done:,}/{self.total:,}", detail, f"{_clock(elapsed)} so far"]
        if self.first < done < self.total:
            parts.append(f"{_clock(elapsed * (self.total - done) / (done - self.first))} to go")
        log.info(", ".join(filter(None, parts)))


def _clock(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))
