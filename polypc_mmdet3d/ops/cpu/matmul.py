"""A single-threaded matrix product for tiles that are already in the cache, callable from numba."""

from typing import Any

import numpy as np
from llvmlite import binding
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from polypc_mmdet3d.ops.cpu.launch import helper
from polypc_mmdet3d.ops.cpu.vectors import LANES, LLVM_VECTOR, emit_address, emit_fma, emit_splat

_ROWS = 6
_MOST_VECTORS = 4 if binding.get_host_cpu_features().get("avx512f") else 1
"""Six rows of this many vectors fill the registers, and leave a few for the operands."""


def _block_product(vectors: int) -> Any:
    @intrinsic
    def product(_: Any, a: Any, b: Any, c: Any, row: Any, column: Any, accumulate: Any) -> Any:
        """One block of `c`, held in registers. Rows past the end repeat the last row."""

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            def whole(number: int) -> Any:
                return context.get_constant(types.intp, number)

            def address(operand: int, row: Any, column: Any) -> Any:
                return emit_address(context, builder, signature.args[operand], values[operand], row, column)

            def vector_address(operand: int, row: Any, vector: int) -> Any:
                start = address(operand, row, builder.add(values[4], whole(vector * LANES)))
                return builder.bitcast(start, LLVM_VECTOR.as_pointer())

            height, depth = cgutils.unpack_tuple(builder, context.make_array(a)(context, builder, values[0]).shape)
            rows = [builder.add(values[3], whole(offset)) for offset in range(_ROWS)]
            last = builder.sub(height, whole(1))
            rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]
            sums = [[cgutils.alloca_once_value(builder, LLVM_VECTOR(None)) for _ in range(vectors)] for _ in rows]
            with cgutils.for_range(builder, depth) as loop:
                right = [builder.load(vector_address(1, loop.index, vector), align=4) for vector in range(vectors)]
                for row, row_sums in zip(rows, sums, strict=True):
                    left = emit_splat(builder, builder.load(address(0, row, loop.index)))
                    for factor, total in zip(right, row_sums, strict=True):
                        builder.store(emit_fma(builder, left, factor, builder.load(total)), total)
            results = [
                (vector_address(2, row, vector), total)
                for row, row_sums in zip(rows, sums, strict=True)
                for vector, total in enumerate(row_sums)
            ]
            with builder.if_then(values[5]):
                for target, total in results:
                    builder.store(builder.fadd(builder.load(total), builder.load(target, align=4)), total)
            for target, total in results:
                builder.store(builder.load(total), target, align=4)

        return types.void(a, b, c, types.intp, types.intp, types.boolean), emit

    return product


_product_1, _product_2, _product_3, _product_4 = map(_block_product, range(1, 5))


@helper
def matmul(a: np.ndarray, b: np.ndarray, c: np.ndarray, accumulate: bool) -> None:
    """Set `c` to `a @ b`, or add that to it. `a` has any strides; `b` and `c` are contiguous, in whole vectors."""
    column = 0
    while column < b.shape[1]:
        left = (b.shape[1] - column) // LANES
        vectors = min(_MOST_VECTORS, 3 if left == 5 else left)  # A lone vector would leave the multipliers idle.
        for row in range(0, len(a), _ROWS):
            if vectors == 4:
                _product_4(a, b, c, row, column, accumulate)
            elif vectors == 3:
                _product_3(a, b, c, row, column, accumulate)
            elif vectors == 2:
                _product_2(a, b, c, row, column, accumulate)
            else:
                _product_1(a, b, c, row, column, accumulate)
        column += vectors * LANES
