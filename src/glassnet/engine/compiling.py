"""How engine functions are compiled and cached."""

import functools
import gc
import hashlib
import inspect
import logging
import types
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable

from glassnet.engine.cache import ForgivingCache
from glassnet.engine.machine import linking
from glassnet.engine.machine.loops import plain_range
from glassnet.engine.waiting import result_of

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they need no reference counts (_nrt). Every option is set on every function
# because a callee would otherwise inherit those of whichever caller was compiled first.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": False, "_nrt": False, "no_cfunc_wrapper": True}

_log = logging.getLogger("glassnet")


def kernel(function: Function) -> Function:
    """Let compiled code call `function`. LLVM inlines it, unless it calls `never_inline`."""

    @functools.cache
    def lowered(*argument_types: Any) -> Any:
        return linking.lower(_to_compile(function), argument_types, OPTIONS | {"nopython": True})

    def resolve(*arguments: Any, **named: Any) -> Any:
        return lowered(*map(numba.types.unliteral, parameters.bind(*arguments, **named).args)).signature

    def generate(context: Any, builder: Any, signature: Any, arguments: list[Any]) -> Any:
        return linking.call(context, builder, lowered(*signature.args), arguments)

    parameters = resolve.pysig = inspect.signature(function)  # type: ignore[attr-defined]
    type_callable(function)(lambda _: resolve)
    lower_builtin(function, numba.types.VarArg(numba.types.Any))(generate)
    return function


def _to_compile(function: Callable[..., Any]) -> types.FunctionType:
    """A copy that loops with `plain_range`. Numba refuses another meaning for the name `range` itself."""
    names = tuple("plain_range" if name == "range" else name for name in function.__code__.co_names)
    return types.FunctionType(
        function.__code__.replace(co_names=names), function.__globals__ | {"plain_range": plain_range}
    )


class EntryPoint:
    """A kernel that Python calls. It releases the GIL, and its machine code is cached on disk."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._variants: dict[str, Callable[..., Any]] = {}

    def compiled(self, variant: str, *arguments: Any) -> Callable[..., Any]:
        """Return the machine code for these arguments. `variant` is a name for their types."""
        if variant not in self._variants:
            signature = tuple(map(numba.typeof, arguments))
            # On the main thread LLVM would hold back Ctrl-C for seconds, or swallow it in a callback.
            compiler = ThreadPoolExecutor(1)
            outcome = compiler.submit(self._compile, variant, signature)
            compiler.shutdown(wait=False)
            self._variants[variant] = result_of(outcome)
        return self._variants[variant]

    def _compile(self, variant: str, signature: tuple[Any, ...]) -> Callable[..., Any]:
        # Numba names its cache files after the function. With the sources' digest in that name, an edit to
        # a callee in another file is noticed. With the variant and the CPU, two processes never race to put
        # different code in one file.
        function = _to_compile(self._function)
        function.__qualname__ = f"{self._function.__name__}_{variant}_{_source_digest()}"
        dispatcher = numba.njit(nogil=True, pipeline_class=linking.EntryCompiler, **OPTIONS)(function)
        with suppress(RuntimeError, OSError):  # No folder is writable.
            dispatcher._cache = ForgivingCache(function)
        with event.install_listener("numba:compile", _Announcer()), _collector_paused():
            dispatcher.compile(signature)
        dispatcher.disable_compile()
        return dispatcher


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Numba makes millions of small objects. Scanning them for garbage would take a sixth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Announcer(event.Listener):
    """Explains the wait, once per process. Numba sends no event for code that it finds in the cache."""

    announced = False

    def on_start(self, _: Any) -> None:
        if not _Announcer.announced:
            _Announcer.announced = True
            _log.warning("glassnet: compiling the engine for this CPU. It takes a few seconds, once.")

    def on_end(self, _: Any) -> None:
        pass


@functools.cache
def _source_digest() -> str:
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))]
    cpu = cpu_target.target_context.codegen().magic_tuple()
    settings = f"{numba.config.BOUNDSCHECK} {numba.config.OPT} {cpu}".encode()
    return hashlib.sha256(b"".join([*sources, settings])).hexdigest()[:12]
