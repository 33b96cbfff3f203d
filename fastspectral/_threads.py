"""The one thread pool. It lives for a single public call, so a fork never inherits it."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import cache, cached_property
from itertools import count, pairwise
from numbers import Integral
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  (threadpoolctl sees only a BLAS that is already loaded)
from threadpoolctl import ThreadpoolController

from fastspectral._progress import report

Item = TypeVar("Item")
Result = TypeVar("Result")

# Nanoseconds. A shorter task costs more to hand out than to run; a longer one delays Ctrl-C.
_SHORTEST_TASK = 2e5
_LONGEST_TASK = 5e7
# Enough tasks to balance 16 cores, and few enough that the interpreter lock stays cold.
_TASKS = 32

_pool: ContextVar["_Pool | None"] = ContextVar("pool", default=None)
_controller = cache(ThreadpoolController)


def _library_threads() -> int:
    """The most threads that BLAS or OpenMP may use now, or 0 if none of them says."""
    return max((library.num_threads or 0 for library in _controller().lib_controllers), default=0)


class _SerialBlas:
    """Holds BLAS to one thread while any call runs: its idle threads spin against ours."""

    def __init__(self) -> None:
        self._lock, self._users, self._limit = threading.Lock(), 0, ExitStack()
        self._before = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._before = _library_threads()
                self._limit.enter_context(_controller().limit(limits=1, user_api="blas"))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limit.close()

    def threads_otherwise(self) -> int:
        """`_library_threads` as it would be without this hold."""
        with self._lock:
            return self._before if self._users else _library_threads()


_serial_blas = cache(_SerialBlas)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_serial_blas.cache_clear)


class _Pool:
    """Helpers for the calling thread. A small job never pays for counting or starting them."""

    def __init__(self, n_jobs: int | None) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise ValueError(f"n_jobs must be None or an integer other than 0, got {n_jobs!r}.")
        self._n_jobs = n_jobs

    @cached_property
    def threads(self) -> int:
        if self._n_jobs is not None and self._n_jobs > 0:
            return int(self._n_jobs)
        cores = joblib.cpu_count()
        if self._n_jobs is not None:
            return max(1, cores + 1 + self._n_jobs)
        # The libraries' pools show threadpool_limits, and the share of a joblib or Dask worker.
        # OMP_NUM_THREADS would not do, since Dask sets it in the parent of its workers too.
        return min(cores, _serial_blas().threads_otherwise() or cores)

    @cached_property
    def executor(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.threads - 1, "fastspectral")

    def close(self) -> None:
        if "executor" in vars(self):
            self.executor.shutdown()


_ALONE = _Pool(1)


@contextmanager
def threads(n_jobs: int | None = None, blas: bool = True) -> Iterator[None]:
    """Let `each` and `over_rows` use `n_jobs` threads. A nested call keeps the outer pool.

    A caller that does no linear algebra can say `blas=False`, and skip limiting it.
    """
    if _pool.get() is not None:
        yield
        return
    with _serial_blas() if blas else nullcontext(), closing(_Pool(n_jobs)) as pool:
        token = _pool.set(pool)
        try:
            yield
        finally:
            _pool.reset(token)


def available() -> int:
    return (_pool.get() or _ALONE).threads


def each(
    task: Callable[[Item], Result], items: Sequence[Item], cost: float = _LONGEST_TASK
) -> list[Result]:
    """`[task(item) for item in items]`, shared with the pool unless an item's `cost` is tiny."""
    pool = _pool.get()
    if pool is None or len(items) < 2 or cost < _SHORTEST_TASK:
        return [task(item) for item in items]
    results: list[Any] = [None] * len(items)
    # A thread starts on its own run of the items, whose data the last pass left in its cache.
    workers, done = min(pool.threads, len(items)), count(1)
    ends = [len(items) * worker // workers for worker in range(workers + 1)]
    queues = [deque(range(*run)) for run in pairwise(ends)]

    def work(own: int) -> None:
        try:
            for position in _positions(queues, own):
                results[position] = task(items[position])
                report(f"{next(done) / len(items):.0%} of a pass over the data")
        finally:
            for queue in queues:  # after an error or Ctrl-C, leave the others nothing to start
                queue.clear()

    futures = [pool.executor.submit(work, own) for own in range(1, workers)]
    token = _pool.set(_ALONE)  # the pool is busy, so nested loops run in place
    try:
        work(0)
    finally:
        _pool.reset(token)
    for future in futures:
        if not future.cancel():
            future.result()
    return results


def _positions(queues: list[deque[int]], own: int) -> Iterator[int]:
    """A thread's own queue from the front, then the others from the back."""
    for queue in filter(None, queues[own:] + queues[:own]):
        take = queue.popleft if queue is queues[own] else queue.pop
        with suppress(IndexError):  # another thread may empty it at any time
            while True:
                yield take()


def interruptibly(task: Callable[[], Result], operations: float) -> Result:
    """Run a library call so that Ctrl-C need not wait for it; it then ends unheeded."""
    if operations < _LONGEST_TASK * 10:
        return task()
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(task())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result()


def spans(n: int, cost: float) -> list[tuple[int, int]]:
    """Cut `n` rows of about `cost` nanoseconds each into tasks.

    The thread count plays no part, so sums over tasks round the same way at any `n_jobs`.
    """
    size = int(min(max(n / _TASKS, _SHORTEST_TASK / cost), _LONGEST_TASK / cost)) + 1
    # The last tasks are short, so that no thread waits long for another to finish.
    tail = max(0, n - 2 * size) if n > 2 * size else n
    starts = [*range(0, tail, size), *range(tail, n, size // 3 + 1)]
    return list(pairwise([*starts, n]))


def over_rows(task: Callable[..., Result], n: int, cost: float, *arguments: Any) -> list[Result]:
    """Call `task(start, stop, *arguments)` on each of `spans(n, cost)`."""
    if 0 < n * cost < 2 * _SHORTEST_TASK:
        return [task(0, n, *arguments)]
    return each(lambda span: task(*span, *arguments), spans(n, cost))
