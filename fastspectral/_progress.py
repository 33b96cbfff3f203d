"""Stage timings, and their display on standard error when a fit is verbose."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from numba.core import event

# Seconds between two reports from inside a stage.
_INTERVAL = 1.0

_shown: ContextVar["Progress | None"] = ContextVar("progress", default=None)


class Progress(event.Listener):
    def __init__(self, verbose: Any) -> None:
        self.timings: dict[str, float] = {}
        self._verbose, self._stage, self._last, self._compiling = bool(verbose), "", 0.0, False

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = self._last = time.perf_counter()
        self._stage = name
        with ExitStack() as watching:
            if self._verbose:
                watching.enter_context(event.install_listener("numba:compile", self))
                watching.callback(_shown.reset, _shown.set(self))
            yield
        seconds = time.perf_counter() - start
        self.timings[name] = self.timings.get(name, 0.0) + seconds
        if self._verbose:
            _say(f"{name}: {seconds:.2f} s")

    def report(self, text: str) -> None:
        if time.perf_counter() - self._last > _INTERVAL:
            self._last = time.perf_counter()
            _say(f"{self._stage}: {text}")

    def on_start(self, _: Any) -> None:
        if not self._compiling:
            self._compiling = True
            _say("compiling kernels; this happens once, and later runs load them from disk")

    def on_end(self, _: Any) -> None:
        pass


def report(text: str) -> None:
    """Say how far a long stage has come, if the calling thread's fit is verbose."""
    if (progress := _shown.get()) is not None:
        progress.report(text)


def _say(text: str) -> None:
    print(f"[fastspectral] {text}", file=sys.stderr, flush=True)
