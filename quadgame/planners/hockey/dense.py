"""Dense ReLU layers for many cases at once.

BLAS spends most of a small layer's time on packing, and numba keeps no vector of sums in registers. So the
innermost loop is written in LLVM's vector instructions, which it compiles for any processor.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from quadgame.compiled import kernel

Floats = NDArray[np.float32]

# A tile is three rows of sums for this many cases, which fill twelve vector registers.
CASES = 64 if binding.get_host_cpu_features().get("avx512f") else 32
_VECTOR = ir.VectorType(ir.FloatType(), CASES)
_CACHE_LINE = 64  # bytes


def _emit_tile(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    layer, source, target, rows = (cgutils.unpack_tuple(builder, part) for part in arguments)
    _, weights_at, biases_at, inputs, floor = layer
    parameters, values, outputs = (
        context.make_array(kind[0])(context, builder, part[0]).data
        for kind, part in zip(signature.args, (layer, source, target), strict=False)
    )

    def address(data: Any, start: Any, row: Any, stride: Any) -> Any:
        return builder.gep(data, [builder.add(start, builder.mul(row, stride))])

    def cases_in(data: Any, block: Any, row: Any) -> Any:
        return builder.bitcast(address(data, block[1], row, block[2]), _VECTOR.as_pointer())

    def repeated(value: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), CASES)(None))

    biases = (builder.load(address(parameters, biases_at, row, row.type(1))) for row in rows)
    sums, least = [cgutils.alloca_once_value(builder, repeated(bias)) for bias in biases], repeated(floor)
    with cgutils.for_range(builder, inputs) as loop:
        cases = builder.load(cases_in(values, source, loop.index), align=4)
        for row, total in zip(rows, sums, strict=True):
            weight = builder.load(address(parameters, builder.add(weights_at, loop.index), row, inputs))
            product = builder.fmul(repeated(weight), cases, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
    for row, total in zip(rows, map(builder.load, sums), strict=True):
        floored = builder.select(builder.fcmp_ordered("<", total, least), least, total)
        builder.store(floored, cases_in(outputs, target, row), align=4)


@intrinsic  # type: ignore[untyped-decorator]
def _tile(_: Any, layer: Any, source: Any, target: Any, rows: Any) -> Any:
    """Fills these `rows` of a layer's outputs. No bounds are checked.

    `layer` is the parameters, where its weights and its biases begin, its number of inputs, and the least
    output. `source` and `target` are each an array, where the first row's cases begin, and a row's length.
    """
    assert all(part[0].layout == "C" and part[0].dtype == types.float32 for part in (layer, source, target))
    return types.void(layer, source, target, rows), _emit_tile


@kernel
def new_hidden(widest: int) -> Floats:
    """Room for the values of two layers, and to align them."""
    return np.empty((3, widest * CASES), np.float32)


@kernel(_nrt=False)  # counting references to the arrays would take as long as the sums
def run_layers(network: Any, values: Floats, cases: int, hidden: Floats, outputs: Floats) -> None:
    """Fills at least the first `cases` columns of `outputs`. It is as wide as `values`, and at least `CASES`.

    `CASES` columns at a time go through all the layers, so that the hidden values stay in the cache.
    """
    (sizes, parameters), width, room = network, values.shape[1], hidden.shape[1]
    last = len(sizes) - 1
    aligned = -np.int64(hidden.ctypes.data) % _CACHE_LINE // hidden.itemsize
    for first in range(0, cases, CASES):
        case, start = min(first, width - CASES), 0  # the last cases overlap those before, to stay in bounds
        for number in range(last):
            inputs, count, is_last = sizes[number], sizes[number + 1], number + 1 == last
            biases_at = start + inputs * count
            layer = parameters, start, biases_at, inputs, np.float32(-np.inf if is_last else 0)
            source = (hidden, aligned + number % 2 * room, CASES) if number else (values, case, width)
            target = (outputs, case, width) if is_last else (hidden, aligned + (1 - number % 2) * room, CASES)
            for row in range(0, count - 2, 3):
                _tile(layer, source, target, (row, row + 1, row + 2))
            for row in range(count - count % 3, count):
                _tile(layer, source, target, (row,))
            start = biases_at + count
