"""Work spread over threads. The kernels, Arrow and DuckDB all release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


@cache
def cores() -> int:
    """The number of cores that this process may use. A container's quota counts too."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # Without a quota the file is absent, or says "max".
        quota, period = map(int, _CPU_QUOTA.read_text().split())
        count = min(count, -(-quota // period))
    return count


def in_order(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """Like `map`, on threads. It takes items only as it needs them, so memory stays flat."""
    if threads == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads)
    running: deque[Future[Result]] = deque()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def shared_out(work: Callable[[int], Result], count: int, threads: int) -> list[Result]:
    """`work(0)` to `work(count - 1)`, for jobs so short that starting a thread would show.

    The caller works too, and never waits for a helper that has not begun.
    """
    results: dict[int, Result] = {}
    numbers = iter(range(count))

    def take_part() -> None:
        try:
            for number in numbers:
                results[number] = work(number)
        finally:
            deque(numbers, 0)  # After a failure, the others begin nothing new.

    helpers = [_helpers(os.getpid()).submit(take_part) for _ in range(threads - 1)]
    try:
        take_part()
    finally:
        wait(begun := [helper for helper in helpers if not helper.cancel()])
    for helper in begun:
        helper.result()
    return [results[number] for number in range(count)]


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """Threads start as they are needed, and stay. A forked process has none of its parent's."""
    return ThreadPoolExecutor(1024)
