"""Vectors of sixteen fp32 lanes for numba. LLVM maps them onto whatever registers the CPU has.

Left to itself, LLVM spends most of a loop over a few dozen channels in its scalar remainder.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from polypc_mmdet3d.ops.layers.rows import LANES

intrinsic: Any = extending.intrinsic  # Its type hints keep the first argument, which callers do not pass.
LLVM_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("polypc_vector")


_vector = _Vector()
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, LLVM_VECTOR))


def emit_splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(LLVM_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def emit_fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    signature = ir.FunctionType(LLVM_VECTOR, [LLVM_VECTOR] * 3)
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, "llvm.fmuladd.v16f32"), [a, b, c])


def emit_address(context: Any, builder: Any, kind: Any, matrix: Any, row: Any, column: Any) -> Any:
    array = context.make_array(kind)(context, builder, matrix)
    return cgutils.get_item_pointer(context, builder, kind, array, [row, column])


def _vector_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(emit_address(context, builder, signature.args[0], *values[:3]), LLVM_VECTOR.as_pointer())


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Return `matrix[row, column : column + 16]`, unchecked."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_vector_address(context, builder, signature, values), align=4)

    return _vector(matrix, types.intp, types.intp), emit


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _vector_address(context, builder, signature, values), align=4)

    return types.void(matrix, types.intp, types.intp, _vector), emit


@intrinsic
def add_to(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """Add a vector to a matrix of fp32 or fp64."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = emit_address(context, builder, matrix, *values[:3])
        wide = ir.VectorType(context.get_value_type(matrix.dtype), LANES)
        address, term = builder.bitcast(address, wide.as_pointer()), builder.fpext(values[3], wide)
        builder.store(builder.fadd(builder.load(address, align=4), term), address, align=4)

    return types.void(matrix, types.intp, types.intp, _vector), emit


@intrinsic
def splat(_: Any, value: Any) -> Any:
    return _vector(types.float32), lambda context, builder, signature, values: emit_splat(builder, values[0])


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return _vector(a, b, c), lambda context, builder, signature, values: emit_fma(builder, *values)


def _selection(comparison: str) -> Any:
    @intrinsic
    def select(_: Any, a: Any, b: Any, if_so: Any, if_not: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.select(builder.fcmp_ordered(comparison, *values[:2]), *values[2:])

        return _vector(a, b, if_so, if_not), emit

    return select


where_greater, where_equal = _selection(">"), _selection("==")


def _define(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: _vector if a == b == _vector else None)
    lower_builtin(operation, _Vector, _Vector)(lambda _, builder, __, values: getattr(builder, instruction)(*values))


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
