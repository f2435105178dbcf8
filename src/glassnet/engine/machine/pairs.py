"""bfloat16 numbers: the upper half of a float32. Kernels hold them in pairs, each disguised as one float32."""

from llvmlite import ir

from glassnet.engine.machine.emitter import FEATURES, Emitter, Value, primitive, vector_of

HAS_BFLOAT16 = "+avx512bf16" in FEATURES


class _Bfloat16(ir.Type):  # llvmlite has no name for it.
    def _to_string(self) -> str:
        return "bfloat"


_HALVES = ir.VectorType(_Bfloat16(), 32)


def _rounded(code: Emitter, low: Value, high: Value) -> Value:
    return code.call("llvm.x86.avx512bf16.cvtne2ps2bf16.512", _HALVES, high, low)


@primitive(vector_of)
def pair_neighbours(code: Emitter, first: Value, second: Value) -> Value:
    """Round to (first[0], first[1]), (first[2], first[3]), ..., (second[0], second[1]), ..."""
    return code.builder.bitcast(_rounded(code, first, second), code.vector)


@primitive(vector_of)
def pair_lanes(code: Emitter, first: Value, second: Value) -> Value:
    """Round to (first[0], second[0]), (first[1], second[1]), ..."""
    halves = code.builder.bitcast(_rounded(code, first, second), ir.VectorType(ir.IntType(16), _HALVES.count))
    picks = [lane + offset for lane in range(code.lanes) for offset in (0, code.lanes)]
    return code.builder.bitcast(code.shuffle(halves, halves, picks), code.vector)


def add_pair_products(code: Emitter, left: Value, right: Value, total: Value) -> Value:
    """In each lane, add the dot product of two pairs to a float32."""
    pairs = (code.builder.bitcast(vector, _HALVES) for vector in (left, right))
    return code.call("llvm.x86.avx512bf16.dpbf16ps.512", code.vector, total, *pairs)
