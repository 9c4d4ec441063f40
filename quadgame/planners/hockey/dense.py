"""One dense layer for many cases at once.

BLAS spends most of a small layer's time on packing, and numba keeps no vector of sums in registers. So the
innermost loop is written in LLVM's vector instructions, which it compiles for any processor.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from quadgame.compiled import kernel

Floats = NDArray[np.float32]

_ROWS, _CASES = 3, 32  # of a tile, whose sums fit AVX2's sixteen registers
_VECTOR = ir.VectorType(ir.FloatType(), _CASES)


def _emit_tile(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    *arrays, rows, case, floor = arguments
    weights, biases, values, outputs = (
        (kind, context.make_array(kind)(context, builder, array))
        for kind, array in zip(signature.args, arrays, strict=False)
    )

    def address(array: Any, *indices: Any) -> Any:
        return cgutils.get_item_pointer(context, builder, *array, indices)

    def cases_in(array: Any, row: Any) -> Any:
        return builder.bitcast(address(array, row, case), _VECTOR.as_pointer())

    def repeated(value: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), _CASES)(None))

    rows, least = cgutils.unpack_tuple(builder, rows), repeated(floor)
    sums = [cgutils.alloca_once_value(builder, repeated(builder.load(address(biases, row)))) for row in rows]
    with cgutils.for_range(builder, builder.extract_value(values[1].shape, 0)) as loop:
        inputs = builder.load(cases_in(values, loop.index), align=4)
        for row, total in zip(rows, sums, strict=True):
            weight = repeated(builder.load(address(weights, row, loop.index)))
            product = builder.fmul(weight, inputs, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
    for row, total in zip(rows, map(builder.load, sums), strict=True):
        floored = builder.select(builder.fcmp_ordered("<", total, least), least, total)
        builder.store(floored, cases_in(outputs, row), align=4)


@intrinsic  # type: ignore[untyped-decorator]
def _tile(
    _: Any, weights: Any, biases: Any, values: Any, outputs: Any, rows: Any, case: Any, floor: Any
) -> Any:
    """Fills these `rows` of `outputs`, for the `_CASES` columns from `case` on. No bounds are checked."""
    assert values.layout == "C" and weights.dtype == biases.dtype == values.dtype == floor == types.float32
    return types.void(weights, biases, values, outputs, rows, case, floor), _emit_tile


@kernel
def dense(weights: Floats, biases: Floats, values: Floats, floor: np.float32) -> Floats:
    """`maximum(weights @ values + biases, floor)`, with one column of `values` for each case."""
    count, cases = len(weights), values.shape[1]
    if weights.shape[1] != len(values):
        raise ValueError("the network takes another number of inputs")
    if cases < _CASES:
        outputs: Floats = np.dot(weights, values)
        for row in range(count):
            for case in range(cases):
                outputs[row, case] = max(outputs[row, case] + biases[row], floor)
        return outputs
    outputs, values = np.empty((count, cases), np.float32), np.ascontiguousarray(values)
    for case in range(0, cases, _CASES):
        for row in range(0, count, _ROWS):  # the last tiles overlap those before, so that they stay in bounds
            rows = row, min(row + 1, count - 1), min(row + 2, count - 1)
            _tile(weights, biases, values, outputs, rows, min(case, cases - _CASES), floor)
    return outputs
