"""A Numba type for 512 bits, one for each cell of a block, and the operations that trees need.

Numba does not turn loops over eight words into single vector instructions by itself. These are
plain LLVM vector operations, so they compile for any processor, to its widest registers.
This is the only module that uses Numba's low-level extension API.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

# Callers omit an intrinsic's first parameter, which mypy cannot infer.
intrinsic: Any = extending.intrinsic

WORDS = 8
BITS = 64 * WORDS
_MASK_VECTOR = ir.VectorType(ir.IntType(64), WORDS)
_LANE_COUNT = 16


class _MaskType(types.Type):
    pass


_mask_type = _MaskType("Mask")
register_model(_MaskType)(
    lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, _MASK_VECTOR)
)


def _emit_pointer(
    context: Any, builder: Any, numba_type: Any, array: Any, vector: Any, index: Any
) -> Any:
    data = context.make_array(numba_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [index])


@intrinsic
def load_mask(_: Any, table: Any, row: Any) -> Any:
    """Row `row` of a C-ordered table of WORDS columns."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(
            _emit_pointer(context, builder, table, values[0], _MASK_VECTOR, values[1]), align=8
        )

    return _mask_type(table, types.int64), emit_code


@intrinsic
def store_mask(_: Any, table: Any, row: Any, mask: Any) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _emit_pointer(context, builder, table, values[0], _MASK_VECTOR, values[1])
        builder.store(values[2], address, align=8)

    return types.void(table, types.int64, _mask_type), emit_code


def _make_bitwise_intrinsic(instruction: str) -> Callable[[Any, Any], Any]:
    @intrinsic
    def apply_instruction(_: Any, a: Any, b: Any) -> Any:
        def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return getattr(builder, instruction)(*values)

        return _mask_type(_mask_type, _mask_type), emit_code

    return apply_instruction


and_masks = _make_bitwise_intrinsic("and_")
or_masks = _make_bitwise_intrinsic("or_")
xor_masks = _make_bitwise_intrinsic("xor")


@intrinsic
def add_where(_: Any, totals: Any, mask: Any, amount: Any) -> Any:
    """Add `amount` to each of BITS int32 totals whose bit is set."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        int32 = ir.IntType(32)
        lanes = ir.VectorType(int32, _LANE_COUNT)
        amounts = builder.insert_element(lanes(None), values[2], int32(0))
        amounts = builder.shuffle_vector(amounts, amounts, lanes(None))
        parts = builder.bitcast(
            values[1], ir.VectorType(ir.IntType(_LANE_COUNT), BITS // _LANE_COUNT)
        )
        for part in map(int32, range(BITS // _LANE_COUNT)):
            bits = builder.extract_element(parts, part)
            is_set = builder.bitcast(bits, ir.VectorType(ir.IntType(1), _LANE_COUNT))
            address = _emit_pointer(context, builder, totals, values[0], lanes, part)
            previous = builder.load(address, align=4)
            builder.store(
                builder.select(is_set, builder.add(previous, amounts), previous), address, align=4
            )

    return types.void(totals, _mask_type, types.int32), emit_code
