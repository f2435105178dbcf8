"""What the primitives share: the CPU's vector unit, the types, and a helper that writes LLVM IR."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model

_triple, _, _features = cpu_target.target_context.codegen().magic_tuple()
FEATURES = frozenset(_features.split(","))
X86 = _triple.startswith("x86_64")
ARM = _triple.startswith(("aarch64", "arm64"))

VECTOR_BYTES = 64 if "+avx512f" in FEATURES else 32 if "+avx" in FEATURES else 16
VECTOR_REGISTERS = 32 if VECTOR_BYTES == 64 or ARM else 16

INT32, INT64 = ir.IntType(32), ir.IntType(64)
Value = Any  # An LLVM value.


class VectorType(types.Type):
    """One register of floats, or of the truth values that comparing two such registers gives."""

    def __init__(self, dtype: Any, lanes: int = 0, mask: bool = False) -> None:
        self.dtype, self.mask = dtype, mask
        self.lanes = lanes or VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(f"{'Mask' if mask else 'Vector'}({dtype} x {self.lanes})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = ir.IntType(1) if vector.mask else manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def vector_of(*arguments: Any) -> VectorType:
    """Return the type of the first vector among these Numba types, or else a full vector of the first matrix."""
    for argument in arguments:
        if isinstance(argument, VectorType):
            return VectorType(argument.dtype, argument.lanes)
    for argument in arguments:
        if isinstance(argument, types.BaseNamedTuple):
            return VectorType(argument[0].dtype)
    return VectorType(types.float64)


def nothing(*_: Any) -> Any:
    return types.none


class View(NamedTuple):
    """A Matrix's fields, unpacked once. Every instruction that is not written saves compile time."""

    data: Value
    rows: Value
    columns: Value
    row_step: Value
    column_step: Value


class Emitter:
    """Writes the instructions of one primitive, in the precision of its arguments."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder = context, builder
        vector = vector_of(signature.return_type, *signature.args)
        self.lanes, self.bits = vector.lanes, vector.dtype.bitwidth
        self.vector = context.get_value_type(vector)
        self._pointer = self.vector.as_pointer()
        self.integers = ir.VectorType(ir.IntType(self.bits), self.lanes)

    def splat(self, value: Value) -> Value:
        """Return a vector as it is, and a scalar in every lane, so that no constant can widen a result."""
        if isinstance(value.type, ir.VectorType):
            return value
        element = self.vector.element
        if isinstance(value.type, ir.IntType):
            value = self.builder.sitofp(value, element)
        elif value.type != element:
            value = (self.builder.fptrunc if self.bits == 32 else self.builder.fpext)(value, element)
        return self.repeat(value)

    def repeat(self, scalar: Value) -> Value:
        vector = self.builder.insert_element(ir.VectorType(scalar.type, self.lanes)(None), scalar, INT32(0))
        return self.shuffle(vector, vector, [0] * self.lanes)

    def shuffle(self, first: Value, second: Value, picks: Sequence[int]) -> Value:
        return self.builder.shuffle_vector(first, second, ir.VectorType(INT32, len(picks))(list(picks)))

    def call(self, name: str, result: Any, *arguments: Value) -> Value:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.builder.call(
            cgutils.get_or_insert_function(self.builder.module, signature, name), arguments
        )

    def lanewise(self, name: str, *arguments: Value) -> Value:
        """Call the LLVM function `name` on vectors."""
        return self.call(f"llvm.{name}.v{self.lanes}f{self.bits}", self.vector, *map(self.splat, arguments))

    def view(self, matrix: Value) -> View:
        return matrix if isinstance(matrix, View) else View(*cgutils.unpack_tuple(self.builder, matrix))

    def address(self, matrix: Value, row: Value | None, column: Value, width: int = 1) -> Value:
        """Point at `width` numbers of a Matrix. They must start inside it, and may end in its padding.

        A `row` of None is the first.
        """
        builder, view = self.builder, self.view(matrix)
        if self.context.enable_boundscheck:
            cgutils.do_boundscheck(self.context, builder, row or INT64(0), view.rows)
            cgutils.do_boundscheck(self.context, builder, column, view.columns)
            if width > 1:  # A repeated row has no step to measure its padding by.
                with builder.if_then(cgutils.is_not_null(builder, view.row_step)):
                    cgutils.do_boundscheck(self.context, builder, self.plus(column, width - 1), view.row_step)
        offset = column if width > 1 else builder.mul(column, view.column_step)
        offset = builder.add(builder.mul(row, view.row_step), offset) if row else offset
        return builder.gep(view.data, [offset], inbounds=True)

    def vector_address(self, matrix: Value, row: Value | None, column: Value) -> Value:
        return self.builder.bitcast(self.address(matrix, row, column, self.lanes), self._pointer)

    def load(self, matrix: Value, row: Value | None, column: Value) -> Value:
        return self.builder.load(self.vector_address(matrix, row, column), align=self.bits // 8)

    def store(self, matrix: Value, row: Value | None, column: Value, vector: Value) -> None:
        self.builder.store(vector, self.vector_address(matrix, row, column), align=self.bits // 8)

    def skip_rows(self, view: View, count: Value | None = None) -> View:
        """view[count:], or view[1:]. Stepping a row at a time saves a multiplication."""
        builder = self.builder
        data = builder.gep(
            view.data, [builder.mul(count, view.row_step) if count else view.row_step], inbounds=True
        )
        return view._replace(data=data, rows=builder.sub(view.rows, count or INT64(1)))

    def plus(self, index: Value, constant: int) -> Value:
        return self.builder.add(index, INT64(constant), flags=["nsw"])

    @contextmanager
    def loop(self, stop: Value, step: int, state: list[Value]) -> Iterator[Value]:
        """Repeat the block for 0, step, ... below `stop`, at least once, carrying `state` in registers."""
        builder = self.builder
        before, body, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        index, *carried = phis = [builder.phi(value.type) for value in (stop, *state)]
        for phi, value in zip(phis, (INT64(0), *state), strict=True):
            phi.add_incoming(value, before)
        state[:] = carried
        yield index
        following = self.plus(index, step)
        for phi, value in zip(phis, (following, *state), strict=True):
            phi.add_incoming(value, builder.block)
        builder.cbranch(builder.icmp_signed("<", following, stop), body, after)
        builder.position_at_end(after)


def primitive(result: Callable[..., Any]) -> Callable[[Callable[..., Value]], Callable[..., Any]]:
    """Make `emit(code, ...)` callable from kernels, without `code`. `result` maps argument types to its own."""

    def decorate(emit: Callable[..., Value]) -> Callable[..., Any]:
        def generate(context: Any, builder: Any, signature: Any, arguments: Sequence[Value]) -> Value:
            value = emit(Emitter(context, builder, signature), *arguments)
            return context.get_dummy_value() if value is None else value

        def resolve(_: Any, *arguments: Any) -> Any:
            return result(*arguments)(*arguments), generate

        resolve.__name__, resolve.__doc__ = emit.__name__, emit.__doc__
        resolve.__signature__ = inspect.signature(emit)  # type: ignore[attr-defined]
        return intrinsic(resolve)

    return decorate


@primitive(nothing)
def never_inline(code: Emitter) -> None:
    """Keep the calling kernel a function of its own, with its loops as written. That bounds compile time."""
    code.builder.function.attributes.discard("alwaysinline")
    code.builder.function.attributes.add("optsize")
    code.builder.function.attributes.add("noinline")
