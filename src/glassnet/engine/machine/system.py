"""Primitives for waiting on other threads and for the CPU's floating-point mode."""

import ctypes
import sys

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from glassnet.engine.machine.emitter import ARM, INT32, INT64, X86, Emitter, Value, nothing, primitive

if sys.platform == "win32":
    _yield, _sleep, _NAP = ctypes.windll.kernel32.SwitchToThread, ctypes.windll.kernel32.Sleep, 1  # ms
else:
    _yield, _sleep, _NAP = ctypes.CDLL(None).sched_yield, ctypes.CDLL(None).usleep, 100  # µs

# Kernels call these by name. An address baked into the code would keep it out of the cache.
binding.add_symbol("glassnet_yield", ctypes.cast(_yield, ctypes.c_void_p).value)
binding.add_symbol("glassnet_sleep", ctypes.cast(_sleep, ctypes.c_void_p).value)


def _address(code: Emitter, array: Value, index: Value) -> Value:
    _, _, _, _, data, *_ = cgutils.unpack_tuple(code.builder, array)
    return code.builder.gep(data, [index])


@primitive(nothing)
def publish(code: Emitter, signals: Value, index: Value, value: Value) -> None:
    """signals[index] = value. A thread that observes it also sees all that this thread wrote before."""
    code.builder.store_atomic(value, _address(code, signals, index), "release", 8)


@primitive(lambda signals, index: types.int64)
def observe(code: Emitter, signals: Value, index: Value) -> Value:
    return code.builder.load_atomic(_address(code, signals, index), "acquire", 8)


@primitive(nothing)
def spin(code: Emitter) -> None:
    """Tell the core that this is a waiting loop."""
    if X86:
        code.call("llvm.x86.sse2.pause", ir.VoidType())
    elif ARM:
        code.call("llvm.aarch64.isb", ir.VoidType(), INT32(15))


@primitive(nothing)
def yield_core(code: Emitter) -> None:
    code.call("glassnet_yield", ir.VoidType())


@primitive(nothing)
def nap(code: Emitter) -> None:
    code.call("glassnet_sleep", ir.VoidType(), INT32(_NAP))


def _set_float_mode(code: Emitter, mode: Value) -> None:
    if X86:
        slot = cgutils.alloca_once_value(code.builder, code.builder.trunc(mode, INT32))
        code.call("llvm.x86.sse.ldmxcsr", ir.VoidType(), slot)
    elif ARM:
        code.call("llvm.aarch64.set.fpcr", ir.VoidType(), mode)


@primitive(lambda: types.int64)
def flush_subnormals(code: Emitter) -> Value:
    """Make this thread treat subnormal numbers as 0, and return the previous mode.

    The moments and weights of dead units decay into that range, where many CPUs are several times slower.
    """
    mode, flush_bits = INT64(0), 0
    if X86:
        slot = cgutils.alloca_once(code.builder, INT32)
        code.call("llvm.x86.sse.stmxcsr", ir.VoidType(), slot)
        mode, flush_bits = code.builder.zext(code.builder.load(slot), INT64), 0x8040
    elif ARM:
        mode, flush_bits = code.call("llvm.aarch64.get.fpcr", INT64), 1 << 24
    _set_float_mode(code, code.builder.or_(mode, INT64(flush_bits)))
    return mode


@primitive(nothing)
def restore_float_mode(code: Emitter, mode: Value) -> None:
    _set_float_mode(code, mode)
