"""A vector of 16 numbers as a Numba value, so that a kernel treats 16 pixels at a time.

Arithmetic, comparisons, `min` and `max` work lane by lane, and their second operand may be a
scalar. LLVM maps them to whatever vector registers the processor has. The functions here can be
called only from compiled code, and check no bounds.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16

# Numba's annotations would have callers pass the typing context, which Numba itself supplies.
intrinsic: Any = extending.intrinsic


class _Vector(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


_MASK = _Vector(types.boolean)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Return the 16 entries of a C-contiguous array that start at `index`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=1)

    return _Vector(array.dtype)(array, index), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write the 16 entries of a C-contiguous array that start at `index`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=1)

    return types.none(array, index, vector), emit


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """Choose lane by lane. Either choice may be a scalar; two scalars give int32."""
    result = chosen if isinstance(chosen, _Vector) else _Vector(types.int32)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        choices = [_spread(context, builder, values[i], signature.args[i], result) for i in (1, 2)]
        return builder.select(values[0], *choices)

    return result(mask, chosen, other), emit


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """Return a comparison's outcome as an integer whose bit i is lane i."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def swap_pairs(_: Any, vector: Any) -> Any:
    """Exchange lanes 0 and 1, 2 and 3, and so on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _shuffle(builder, values[0], (lane ^ 1 for lane in range(LANES)))

    return vector(vector), emit


@intrinsic
def reverse(_: Any, vector: Any) -> Any:
    """Return the lanes in the opposite order."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _shuffle(builder, values[0], reversed(range(LANES)))

    return vector(vector), emit


@intrinsic(prefer_literal=True)
def shift(_: Any, vector: Any, count: Any, fill: Any) -> Any:
    """Move each lane up by the constant `count`, or down; the vacated lanes take `fill`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sources = (lane - count.literal_value for lane in range(LANES))
        order = (source if 0 <= source < LANES else LANES for source in sources)
        filler = _spread(context, builder, values[2], fill, vector)
        return _shuffle(builder, values[0], order, filler)

    return vector(vector, count, fill), emit


@intrinsic
def filled(_: Any, value: Any) -> Any:
    """Return an int32 vector with `value` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(context, builder, values[0], value, signature.return_type)

    return _Vector(types.int32)(value), emit


@intrinsic
def converted(_: Any, vector: Any, kind: Any) -> Any:
    """Return integers as the wider or narrower `kind`, such as ``np.int16``, in which they fit."""
    result = _Vector(kind.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convert = builder.sext if kind.dtype.bitwidth > vector.dtype.bitwidth else builder.trunc
        return convert(values[0], context.get_value_type(result))

    return result(vector, kind), emit


# These two get their code from `_define`.
def saturated_sum(left: Any, right: Any) -> Any:
    """Add integers, stopping at the ends of their range."""


def saturated_difference(left: Any, right: Any) -> Any:
    """Subtract integers, stopping at the ends of their range."""


@intrinsic
def even_lanes(_: Any) -> Any:
    """Return the mask of lanes 0, 2, 4 and so on."""
    pattern = [lane % 2 == 0 for lane in range(LANES)]
    return _MASK(), lambda *_: ir.Constant(ir.VectorType(ir.IntType(1), LANES), pattern)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    several = isinstance(index_type, types.BaseTuple)
    index = cgutils.unpack_tuple(builder, values[1]) if several else [values[1]]
    first = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(first, context.get_value_type(_Vector(array_type.dtype)).as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _shuffle(builder: Any, vector: Any, order: Iterable[int], second: Any = None) -> Any:
    indices = ir.Constant(ir.VectorType(ir.IntType(32), LANES), list(order))
    return builder.shuffle_vector(vector, vector if second is None else second, indices)


def _spread(context: Any, builder: Any, value: Any, source: Any, target: _Vector) -> Any:
    if isinstance(source, _Vector):
        return value
    scalar = context.cast(builder, value, source, target.dtype)
    blank = ir.Constant(context.get_value_type(target), None)
    return _shuffle(builder, builder.insert_element(blank, scalar, ir.IntType(32)(0)), [0] * LANES)


def _define(function: Any, emit: Callable[..., Any], result: _Vector | None = None) -> None:
    """Give ``function(vector, other)`` the code ``emit(builder, is_float, left, right)``."""

    @type_callable(function)
    def _type(context: Any) -> Any:
        return lambda left, right: (result or left) if isinstance(left, _Vector) else None

    @lower_builtin(function, _Vector, types.Any)
    def _lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, other = signature.args
        right = _spread(context, builder, values[1], other, vector)
        return emit(builder, isinstance(vector.dtype, types.Float), values[0], right)


def _instruction(name: str) -> Callable[..., Any]:
    return lambda builder, is_float, *pair: getattr(builder, "f" * is_float + name)(*pair)


def _saturating(name: str) -> Callable[..., Any]:
    return lambda builder, is_float, left, right: _call(
        builder, f"llvm.{name}.sat.v{LANES}{left.type.element}", left.type, left, right
    )


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, is_float, *pair: (
        builder.fcmp_ordered(symbol, *pair) if is_float else builder.icmp_signed(symbol, *pair)
    )


def _extreme(symbol: str) -> Callable[..., Any]:
    return lambda builder, is_float, *pair: builder.select(
        _comparison(symbol)(builder, is_float, *pair), *pair
    )


_define(operator.add, _instruction("add"))
_define(operator.sub, _instruction("sub"))
_define(operator.mul, _instruction("mul"))
_define(operator.and_, _instruction("and_"))
_define(operator.rshift, _instruction("ashr"))
_define(operator.lshift, _instruction("shl"))
_define(saturated_sum, _saturating("sadd"))
_define(saturated_difference, _saturating("ssub"))
_define(operator.lt, _comparison("<"), _MASK)
_define(operator.le, _comparison("<="), _MASK)
_define(operator.gt, _comparison(">"), _MASK)
_define(operator.ge, _comparison(">="), _MASK)
_define(operator.ne, _comparison("!="), _MASK)
_define(min, _extreme("<"))
_define(max, _extreme(">"))
