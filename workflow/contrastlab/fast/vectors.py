"""A multiply-add of 16 values at once, for compiled loops that are too short to be vectorised well."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import unpack_tuple
from numba.extending import intrinsic

LANES = 16
FUSED = ("contract", "reassoc")


@intrinsic
def add_products(_: Any, target: Any, at: Any, source: Any, starts: Any, factors: Any) -> Any:
    """For each start and factor, `target[at:][:LANES] += factor * source[start:][:LANES]`.

    The arrays are flat and contiguous. Nothing is checked.
    """

    def build(context: Any, builder: Any, signature: Any, given: list[Any]) -> None:
        vector = ir.VectorType(context.get_value_type(target.dtype), LANES)

        def pointer(argument: int, offset: Any) -> Any:
            array = context.make_array(signature.args[argument])(context, builder, given[argument])
            return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())

        total = builder.load(pointer(0, given[1]), align=1)
        for start, factor in zip(*(unpack_tuple(builder, one) for one in given[3:]), strict=True):
            repeated = ir.Constant(vector, None)
            for lane in range(LANES):
                repeated = builder.insert_element(repeated, factor, ir.IntType(32)(lane))
            product = builder.fmul(repeated, builder.load(pointer(2, start), align=1), flags=FUSED)
            total = builder.fadd(total, product, flags=FUSED)
        builder.store(total, pointer(0, given[1]), align=1)

    return types.void(target, at, source, starts, factors), build
