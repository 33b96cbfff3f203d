"""Short vectors for kernels, which LLVM maps to the registers that the processor has.

Numba vectorises only long inner loops, and ours are 4 to 16 wide. Inside a kernel, `load` and
`splat` give a value that supports `+ - * < == abs` lane by lane, with scalars broadcast. The lane
count travels as the length of a tuple, `width(8)`, because that is part of its Numba type.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

Width = tuple[int, ...]
# Numba's stubs keep the typing context among an intrinsic's arguments, but callers leave it out.
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic


def width(lanes: int) -> Width:
    return (0,) * lanes


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _broadcast(context: Any, builder: Any, value: Any, given: Any, lanes: Lanes) -> Any:
    if isinstance(given, Lanes):
        return value
    empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    scalar = context.cast(builder, value, given, lanes.dtype)
    first = builder.insert_element(empty, scalar, cgutils.int32_t(0))
    zeros = ir.Constant(ir.VectorType(cgutils.int32_t, lanes.count), None)
    return builder.shuffle_vector(first, empty, zeros)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, lanes: int = 0) -> Any:
    """Address of array[row, column], with no wrap-around for negative indices.

    A column of None says that each row is one vector of `lanes`, so its length is a constant.
    """
    kind, row_kind, column_kind = signature.args[:3]
    array = context.make_array(kind)(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], row_kind, types.intp)
    if column_kind == types.none:
        return builder.gep(array.data, [builder.mul(row, cgutils.intp_t(lanes))])
    column = context.cast(builder, arguments[2], column_kind, types.intp)
    return cgutils.get_item_pointer(context, builder, kind, array, [row, column])


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any, like: Any) -> Any:
    """array[row, column : column + len(like)], or the whole row if `column` is None."""
    lanes = Lanes(array.dtype, like.count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _address(context, builder, signature, arguments, lanes.count)
        vector = context.get_value_type(lanes)
        return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=4)

    return lanes(array, row, column, like), generate


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _address(context, builder, signature, arguments, value.count)
        vector = arguments[3]
        builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=4)

    return types.void(array, row, column, value), generate


@intrinsic
def prefetch(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Ask for array[row, column] to be cached. The row may lie past the end.

    A column of None is for an array of one dimension.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = builder.bitcast(
            _address(context, builder, signature, arguments, 1), cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, *map(cgutils.int32_t, (0, 2, 1))])  # read, L2, data

    return types.void(array, row, column), generate


@intrinsic
def splat(_: Any, value: Any, array: Any, like: Any) -> Any:
    """`value` in each of len(like) lanes, in the dtype of `array`."""
    lanes = Lanes(array.dtype, like.count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _broadcast(context, builder, arguments[0], signature.args[0], lanes)

    return lanes(value, array, like), generate


@intrinsic
def rounded(_: Any, value: Any, array: Any) -> Any:
    """`value` in the dtype of `array`, which is the same or narrower."""
    lanes = Lanes(array.dtype, value.count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(lanes)
        return arguments[0] if lanes == value else builder.fptrunc(arguments[0], vector)

    return lanes(value, array), generate


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """As `numpy.where`; `chosen` may be a scalar."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = _broadcast(context, builder, arguments[1], signature.args[1], otherwise)
        return builder.select(arguments[0], first, arguments[2])

    return otherwise(mask, chosen, otherwise), generate


@intrinsic
def exp(_: Any, value: Any) -> Any:
    """e^value for float64 lanes from -700 to 0, to about 13 digits.

    It is 2^n · e^r for a whole n and |r| ≤ ln(2) / 2, with e^r from its Taylor series.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x = arguments[0]
        short, long = (ir.VectorType(ir.IntType(bits), value.count) for bits in (32, 64))

        def every(number: float, kind: Any = x.type) -> Any:
            return ir.Constant(kind, [number] * value.count)

        n = builder.fptosi(builder.fsub(builder.fmul(x, every(1 / math.log(2))), every(0.5)), short)
        r = builder.fsub(x, builder.fmul(builder.sitofp(n, x.type), every(math.log(2))))
        series = every(1 / math.factorial(11))
        for power in range(10, -1, -1):
            series = builder.fadd(builder.fmul(series, r), every(1 / math.factorial(power)))
        exponent = builder.add(builder.sext(n, long), every(1023, long))
        return builder.fmul(series, builder.bitcast(builder.shl(exponent, every(52, long)), x.type))

    return value(value), generate


def _as_bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), cgutils.intp_t)


@intrinsic
def count_true(_: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(_as_bits(builder, arguments[0]))

    return types.intp(mask), generate


@intrinsic
def true_bits(_: Any, mask: Any) -> Any:
    """An integer with bit i set where lane i is true."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_bits(builder, arguments[0])

    return types.intp(mask), generate


@intrinsic
def trailing_zeros(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return bits(bits), generate


def _define(
    operations: tuple[Any, ...], emit: Callable[..., Any], gives_mask: bool = False
) -> None:
    def typing(_: Any) -> Callable[..., Any]:
        def result(left: Any, right: Any) -> Lanes | None:
            if not isinstance(left, Lanes):
                return None
            return Lanes(types.boolean, left.count) if gives_mask else left

        return result

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        right = _broadcast(context, builder, arguments[1], signature.args[1], signature.args[0])
        return emit(builder, arguments[0], right)

    for operation in operations:
        type_callable(operation)(typing)
        lower_builtin(operation, Lanes, Lanes)(generate)
        lower_builtin(operation, Lanes, types.Number)(generate)


_define((operator.add, operator.iadd), lambda builder, a, b: builder.fadd(a, b))
_define((operator.sub, operator.isub), lambda builder, a, b: builder.fsub(a, b))
_define((operator.mul,), lambda builder, a, b: builder.fmul(a, b))
_define((operator.lt,), lambda builder, a, b: builder.fcmp_ordered("<", a, b), gives_mask=True)
_define((operator.eq,), lambda builder, a, b: builder.icmp_signed("==", a, b), gives_mask=True)


@type_callable(abs)
def _type_absolute(_: Any) -> Callable[..., Any]:
    return lambda value: value if isinstance(value, Lanes) else None


@lower_builtin(abs, Lanes)
def _absolute(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    lanes, vector = signature.args[0], arguments[0].type
    name = f"llvm.fabs.v{lanes.count}f{lanes.dtype.bitwidth}"
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(vector, [vector]), name
    )
    return builder.call(function, arguments)
