"""How kernels are compiled: without the GIL, without fastmath, and cached on disk."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

# A kernel inlines steps from other files of this folder, but numba checks only the kernel's own file
# before it trusts its cache. A digest of them all, in the cached name, keeps stale code from running.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:8]


def kernel(function: Callable[..., Any], *, allocates: bool = False, variant: str = "") -> Any:
    """Compile a function that Python calls. One that allocates no array skips reference counting."""
    function.__qualname__ = f"{function.__name__}{variant}_{_DIGEST}"
    return njit(nogil=True, cache=True, error_model="numpy", _nrt=allocates)(function)


def allocating_kernel(function: Callable[..., Any]) -> Any:
    """Compile a kernel that makes arrays of its own."""
    return kernel(function, allocates=True)


def step(function: Callable[..., Any]) -> Any:
    """Compile a piece of a kernel. It is inlined, so a branch on a constant argument costs nothing."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return njit(forceinline=True, error_model="numpy", _nrt=False, **options)(function)
