"""Runs serial kernels on all cores.

Numba's `prange` is unsafe after `fork` and from two threads at once, so we keep our own pool. The calling
thread shares short work. In long work it only waits, and so is free to report progress and to hear Ctrl-C.
"""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Executor, Future, wait
from contextlib import suppress
from functools import cache
from numbers import Integral
from threading import Lock, Thread
from typing import Any, TypeVar

import numpy as np

from nearkin.messages.errors import InputError

with suppress(RuntimeError):  # this can be imported only while the main thread runs, so do not put it off
    import concurrent.futures.thread  # noqa: F401

Part = TypeVar("Part")
Progress = Callable[[int], object]

_MOST_THREADS = 1024  # started only as they are needed
_POLL_SECONDS = 0.1


@cache
def _pool() -> Executor:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="nearkin")


@cache
def _cores() -> int:
    try:
        from joblib import cpu_count  # knows about affinity and container quotas
    except RuntimeError:  # the main thread has ended
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return cpu_count()


if hasattr(os, "register_at_fork"):  # a child inherits the pool, but none of its threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


def thread_count(n_jobs: int | None) -> int:
    """The number of threads: `None` is this process's share of the cores, -1 all, and -2 all but one."""
    if n_jobs is None:
        return _share()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs is {n_jobs!r}. Give a number of threads, -1 for all cores, or None.")
    return min(int(n_jobs), _MOST_THREADS) if n_jobs > 0 else max(1, _cores() + 1 + int(n_jobs))


def _share() -> int:
    allowed = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]  # joblib and Dask set it in workers
    if allowed.isdecimal() and int(allowed):
        return min(int(allowed), _cores())
    return 1 if _in_joblib_task() or _in_dask_task() else _cores()


def _in_joblib_task() -> bool:
    try:
        return bool(sys.modules["joblib.parallel"].get_active_backend()[0].nesting_level)
    except (KeyError, AttributeError):  # not imported, or not yet wholly
        return False


def _in_dask_task() -> bool:
    try:
        return bool(sys.modules["distributed"].get_worker())
    except (KeyError, AttributeError, ValueError):  # not imported, not yet wholly, or in no task
        return False


def slices(count: int, threads: int, smallest: int, largest: int) -> list[slice]:
    """Even parts of `range(count)`: if it is large, several for each thread, so that all finish together."""
    most = count // smallest
    parts = max(-(-count // largest), min(threads, most), min(4 * threads, most // 4), 1)
    if parts > threads:
        parts += -parts % threads
    cuts = [count * part // parts for part in range(parts + 1)]
    return [slice(cuts[part], cuts[part + 1]) for part in range(parts) if cuts[part] < cuts[part + 1]]


def each(task: Callable[[Part], Any], parts: Sequence[Part], threads: int) -> list[Any]:
    """The results of `task(part)`, for parts that take a moment each."""
    if threads == 1 or len(parts) <= 1:
        return [task(part) for part in parts]
    job = _Job(lambda part, _: task(part), parts)
    try:
        helpers = [_start(job.work) for _ in range(min(threads, len(parts)) - 1)]
        job.work()
        for helper in helpers:
            if not helper.cancel():  # one that has not yet woken has nothing left to do
                helper.result()
    finally:
        job.stop[0] = 1
    return job.results


def each_stoppable(
    task: Callable[[Part, np.ndarray], Any],
    parts: Sequence[Part],
    threads: int,
    on_finished: Callable[[Part], object] | None = None,
) -> list[Any]:
    """The results of `task(part, stop)`. A long kernel watches `stop[0]`, which an interrupt sets."""
    job = _Job(task, parts)
    try:
        running = {_start(job.work) for _ in range(min(threads, len(parts)))}
        while running:
            ended, running = wait(running, _POLL_SECONDS, FIRST_EXCEPTION)
            for worker in ended:
                worker.result()
            while job.finished and on_finished:
                on_finished(job.finished.pop())
    finally:
        job.stop[0] = 1
    return job.results


class _Job:
    """Parts that any number of threads take in turn."""

    def __init__(self, task: Callable[[Any, np.ndarray], Any], parts: Sequence[Any]) -> None:
        self._task, self._parts, self._waiting = task, parts, iter(range(len(parts)))
        self.stop = np.zeros(1, np.uint8)
        self.results: list[Any] = [None] * len(parts)
        self.finished: list[Any] = []

    def work(self) -> None:
        for position in self._waiting:
            if self.stop[0]:
                return
            self.results[position] = self._task(self._parts[position], self.stop)
            self.finished.append(self._parts[position])


def _start(work: Callable[[], None]) -> Future:
    """Run `work` in the pool. Once the main thread ends, Python closes pools and may refuse threads too."""
    outcome, claim = Future[None](), Lock()

    def run() -> None:
        # A pool that fails to start a thread has still queued the work, so this may be called twice.
        if claim.acquire(blocking=False) and outcome.set_running_or_notify_cancel():
            try:
                work()
                outcome.set_result(None)
            except BaseException as error:
                outcome.set_exception(error)

    try:
        _pool().submit(run)
    except RuntimeError:
        try:
            Thread(target=run, name="nearkin").start()
        except RuntimeError:
            run()
    return outcome
