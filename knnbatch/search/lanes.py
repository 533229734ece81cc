"""A numba type for WIDTH float64 values that are worked on at once.

LLVM maps it onto the vector registers that the processor has. Each lane gets plain IEEE arithmetic, so
results have the same bits as a scalar loop. Wherever an operation takes lanes, a number stands for itself
in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16

Lanes = Any  # For annotations: values of this type exist only inside kernels.

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INT = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"Lanes{WIDTH}")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, _VECTOR))


def _shuffle(builder: Any, first: Any, second: Any, picks: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, WIDTH), list(picks)))


def _call(builder: Any, name: str, *values: Any) -> Any:
    signature = ir.FunctionType(values[0].type, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Adapt `emit(builder, *vectors)` to numba, spreading each number over all lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = []
        for value, numba_type in zip(values, signature.args, strict=True):
            if numba_type != _LANES:
                number = context.cast(builder, value, numba_type, types.float64)
                value = builder.insert_element(ir.Constant(_VECTOR, None), number, _INT(0))
                value = _shuffle(builder, value, value, [0] * WIDTH)
            vectors.append(value)
        return emit(builder, *vectors)

    return lower


def _unary(emit: Callable[..., Any], result: Any = _LANES) -> Any:
    return intrinsic(lambda _, a: (result(a), _lowering(emit)))


def _binary(emit: Callable[..., Any], result: Any = _LANES) -> Any:
    return intrinsic(lambda _, a, b: (result(a, b), _lowering(emit)))


def _operator(symbol: Any, emit: Callable[..., Any]) -> None:
    type_callable(symbol)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
    for pair in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
        lower_builtin(symbol, *pair)(_lowering(emit))


_operator(operator.add, lambda builder, a, b: builder.fadd(a, b))
_operator(operator.sub, lambda builder, a, b: builder.fsub(a, b))
_operator(operator.mul, lambda builder, a, b: builder.fmul(a, b))
_operator(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_operator(operator.pow, lambda builder, a, b: _call(builder, f"llvm.pow.v{WIDTH}f64", a, b))


def _pick(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _bits(builder: Any, comparison: str, a: Any, b: Any) -> Any:
    packed = builder.bitcast(builder.fcmp_ordered(comparison, a, b), ir.IntType(WIDTH))
    return builder.zext(packed, ir.IntType(64))


def _least(builder: Any, a: Any) -> Any:
    reach = WIDTH // 2
    while reach:
        other = _shuffle(builder, a, a, (lane ^ reach for lane in range(WIDTH)))
        a = _pick(builder, a, other, a, other)
        reach //= 2
    return builder.extract_element(a, _INT(0))


#: spread(x): x in every lane.
spread = _unary(lambda builder, a: a)
#: magnitude(a): the absolute values.
magnitude = _unary(lambda builder, a: _call(builder, f"llvm.fabs.v{WIDTH}f64", a))
#: least(a): the smallest lane, as a number.
least = _unary(_least, types.float64)
#: larger(a, b): the larger value in each lane.
larger = _binary(lambda builder, a, b: _pick(builder, b, a, a, b))
#: smaller(a, b): the smaller value in each lane.
smaller = _binary(lambda builder, a, b: _pick(builder, a, b, a, b))
#: below(a, b): an integer with a bit set for each lane where a < b.
below = _binary(lambda builder, a, b: _bits(builder, "<", a, b), types.int64)
#: equal(a, b): an integer with a bit set for each lane where a == b.
equal = _binary(lambda builder, a, b: _bits(builder, "==", a, b), types.int64)
#: shifted(before, a): a moved up by one lane, with the last lane of `before` coming in.
shifted = _binary(lambda builder, before, a: _shuffle(builder, before, a, range(WIDTH - 1, 2 * WIDTH - 1)))


@intrinsic
def if_below(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then` where a < b, else `otherwise`."""
    return _LANES(a, b, then, otherwise), _lowering(_pick)


@intrinsic
def numbered(_: Any) -> Any:
    """0, 1, 2 and so on: each lane's own number."""
    return _LANES(), lambda *_: ir.Constant(_VECTOR, [float(lane) for lane in range(WIDTH)])


@intrinsic
def first_lane(_: Any, bits: Any) -> Any:
    """The lowest lane whose bit is set."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], ir.IntType(1)(1))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [values[1]])


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """One row of a contiguous float64 array, seen as shape (rows, WIDTH)."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8, typ=_VECTOR)

    return _LANES(array, types.intp), lower


@intrinsic
def store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    """Overwrite one row of a contiguous float64 array, seen as shape (rows, WIDTH)."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    return types.none(array, types.intp, _LANES), lower
