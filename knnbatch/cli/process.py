"""Settings for a process that runs one command and ends. A program that imports knnbatch keeps its own."""

import ctypes
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@contextmanager
def tuned() -> Iterator[None]:
    gc.set_threshold(50_000)  # The libraries load 200,000 objects, and none of them is garbage.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        # glibc then keeps one chunk's memory for the next, which saves three page faults in four.
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)
    yield
    gc.freeze()  # Else Python goes through all the objects, several times, on its way out.
