"""How kernels are compiled: without the GIL, without fastmath, and cached on disk."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic

# A kernel inlines steps from other files of this folder, but numba checks only the kernel's own file
# before it trusts its cache. A digest of them all, in the cached name, keeps stale code from running.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:8]


class _Cache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba's own first loads its whole compiler, which takes longer than scoring a small file."""
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """A full disk costs the next run its quick start, and no more."""
        with suppress(OSError):
            super().save_overload(signature, compiled)


def kernel(function: Callable[..., Any], *, allocates: bool = False, variant: str = "") -> Any:
    """Compile a function that Python calls. One that allocates no array skips reference counting."""
    function.__qualname__ = f"{function.__name__}{variant}_{_DIGEST}"
    compiled = njit(nogil=True, error_model="numpy", _nrt=allocates)(function)
    with suppress(RuntimeError):  # With no folder to write to, each process compiles for itself.
        compiled._cache = _Cache(function)
    return compiled


def allocating_kernel(function: Callable[..., Any]) -> Any:
    """Compile a kernel that makes arrays of its own."""
    return kernel(function, allocates=True)


def step(function: Callable[..., Any]) -> Any:
    """Compile a piece of a kernel. It is inlined, so a branch on a constant argument costs nothing."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return njit(forceinline=True, error_model="numpy", _nrt=False, **options)(function)


@intrinsic
def prefetch(_: Any, array: Any, place: Any) -> Any:
    """Start to bring `array[place]` into the cache. A place outside the array does no harm."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        arguments = [address, *map(cgutils.int32_t, (1, 3, 1))]  # For writing, into every level, as data.
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), arguments)
        return context.get_dummy_value()

    return types.none(array, types.intp), lower
