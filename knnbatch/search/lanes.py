"""A numba type for WIDTH float64 values that are worked on at once.

LLVM maps it onto the vector registers that the processor has. Each lane gets plain IEEE arithmetic, so
results have the same bits as a scalar loop. Wherever an operation takes lanes, a number stands for itself
in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from knnbatch.search.compiled import allocating_kernel, step

WIDTH = 16
#: A tag is a number below this, kept in the last bits of a value.
TAGS = 1 << 13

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
type_callable(abs)(lambda _: lambda a: _LANES if a == _LANES else None)
lower_builtin(abs, _LanesType)(_lowering(lambda builder, a: _call(builder, f"llvm.fabs.v{WIDTH}f64", a)))


def _pick(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _bits(builder: Any, comparison: str, a: Any, b: Any) -> Any:
    packed = builder.bitcast(builder.fcmp_ordered(comparison, a, b), ir.IntType(WIDTH))
    return builder.zext(packed, ir.IntType(64))


def _over_lanes(choose: Callable[..., Any]) -> Any:
    def emit(builder: Any, a: Any) -> Any:
        reach = WIDTH // 2
        while reach:
            a = choose(builder, a, _shuffle(builder, a, a, (lane ^ reach for lane in range(WIDTH))))
            reach //= 2
        return builder.extract_element(a, _INT(0))

    return _unary(emit, types.float64)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return _pick(builder, a, b, a, b)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return _pick(builder, b, a, a, b)


def _network(*partners: int) -> Any:
    """A sorting network on keys and their values. In each round, lane j meets lane j ^ partner."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        keys, values = arguments
        for partner in partners:
            met = [lane ^ partner for lane in range(WIDTH)]
            others = _shuffle(builder, keys, keys, met)
            picks = (lane if lane < met[lane] else WIDTH + lane for lane in range(WIDTH))
            kept = _shuffle(builder, _smaller(builder, keys, others), _larger(builder, keys, others), picks)
            stays = builder.fcmp_ordered("==", kept, keys)
            keys, values = kept, builder.select(stays, values, _shuffle(builder, values, values, met))
        return context.make_tuple(builder, signature.return_type, (keys, values))

    return intrinsic(lambda _, keys, values: (types.UniTuple(_LANES, 2)(_LANES, _LANES), lower))


#: sort(keys, values): both, in the order of the keys.
sort = _network(1, 3, 1, 7, 2, 1, 15, 4, 2, 1)
#: sort_bitonic(keys, values): the same, for keys that rise and then fall, or fall and then rise.
sort_bitonic = _network(8, 4, 2, 1)
#: mirrored(a): the lanes from last to first.
mirrored = _unary(lambda builder, a: _shuffle(builder, a, a, reversed(range(WIDTH))))
#: spread(x): x in every lane.
spread = _unary(lambda builder, a: a)
#: least(a): the smallest lane, as a number.
least = _over_lanes(_smaller)
#: greatest(a): the largest lane, as a number.
greatest = _over_lanes(_larger)
#: larger(a, b): the larger value in each lane.
larger = _binary(_larger)
#: smaller(a, b): the smaller value in each lane.
smaller = _binary(_smaller)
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


@intrinsic
def lane_count(_: Any, bits: Any) -> Any:
    """The number of lanes whose bit is set."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@step
def take_nearest(a: Lanes) -> tuple[int, Lanes]:
    """A lane that holds 0, which is quick to find, or else the least value; and `a` with infinity there."""
    lane = first_lane(equal(a, 0.0) or equal(a, least(a)))
    return lane, if_below(abs(numbered() - lane), 0.5, np.inf, a)


@intrinsic
def tagged(_: Any, a: Any, tag: Any) -> Any:
    """Finite values with their last bits replaced by a tag, which then travels with them for free."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = ir.VectorType(ir.IntType(64), WIDTH)
        tags = builder.insert_element(ir.Constant(words, None), values[1], _INT(0))
        cleared = builder.and_(builder.bitcast(values[0], words), ir.Constant(words, [-TAGS] * WIDTH))
        return builder.bitcast(builder.or_(cleared, _shuffle(builder, tags, tags, [0] * WIDTH)), _VECTOR)

    return _LANES(_LANES, types.int64), lower


@step
def tag_of(value: float) -> np.uint64:
    """The tag in one lane of a `tagged` value."""
    return np.float64(value).view(np.uint64) & np.uint64(TAGS - 1)


@allocating_kernel
def aligned_rows(count: int) -> np.ndarray:
    """An empty (count, WIDTH) array whose rows start on cache lines."""
    spare = np.empty(count * WIDTH + 8)
    skip = np.int64(-spare.ctypes.data % np.uint64(64)) // 8
    return spare[skip : skip + count * WIDTH].reshape((count, WIDTH))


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
