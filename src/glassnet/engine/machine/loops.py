"""`range` for kernels. Numba's divides to find a length and keeps two counters, which a short loop feels."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from glassnet.engine.machine.emitter import INT64, Value


def plain_range(*bounds: int) -> range:
    return range(*bounds)


class _CounterType(types.SimpleIteratorType):
    pass


_COUNTER = _CounterType("Counter", types.int64)


@register_model(_CounterType)
class _CounterModel(models.StructModel):
    def __init__(self, manager: Any, counter: _CounterType) -> None:
        fields = [
            ("index", types.EphemeralPointer(types.int64)),
            ("stop", types.int64),
            ("step", types.int64),
        ]
        super().__init__(manager, counter, fields)


@infer_global(plain_range)
class _Signatures(ConcreteTemplate):
    cases = tuple(_COUNTER(*[types.int64] * count) for count in (1, 2, 3))


@lower_builtin(plain_range, types.VarArg(types.int64))
def _start(context: Any, builder: Any, signature: Any, bounds: list[Value]) -> Value:
    start, stop, step = (INT64(0), *bounds, INT64(1)) if len(bounds) == 1 else (*bounds, INT64(1))[:3]
    return cgutils.make_anonymous_struct(builder, [cgutils.alloca_once_value(builder, start), stop, step])


@lower_builtin("iternext", _CounterType)
@iternext_impl(RefType.UNTRACKED)
def _advance(context: Any, builder: Any, signature: Any, arguments: list[Value], result: Any) -> None:
    slot, stop, step = cgutils.unpack_tuple(builder, arguments[0])
    index = builder.load(slot)
    goes_up = builder.icmp_signed(">", step, INT64(0))
    result.set_valid(
        builder.select(goes_up, builder.icmp_signed("<", index, stop), builder.icmp_signed(">", index, stop))
    )
    result.yield_(index)
    builder.store(builder.add(index, step, flags=["nsw"]), slot)
