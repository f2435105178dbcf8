"""Kernels stay LLVM IR until an entry point links them, and the whole program is then optimised once.

Left alone, Numba optimises each function and generates its machine code, and then does so again for each caller.
"""

from collections.abc import Callable
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult, Flags, compile_extra
from numba.core.registry import cpu_target

from glassnet.engine.machine.emitter import Value


class _Kernel(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True


class _WholeProgram(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"  # LLVM may then drop its unused arguments and error checks.
        super()._optimize_final_module()


class EntryCompiler(Compiler):
    def define_pipelines(self) -> list[Any]:
        self.state.library = _WholeProgram(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        return super().define_pipelines()


def lower(function: Callable[..., Any], types: tuple[Any, ...], options: dict[str, Any]) -> CompileResult:
    """Turn a kernel into IR, for arguments of these types."""
    flags, target = Flags(), cpu_target.target_context
    cpu_target.options.parse_as_flags(flags, options | {"forceinline": True, "no_cpython_wrapper": True})
    flags.no_compile = True
    library = _Kernel(target.codegen(), function.__name__)
    return compile_extra(target.typing_context, target, function, types, None, flags, {}, library)


def call(context: Any, builder: Any, kernel: CompileResult, arguments: list[Value]) -> Value:
    """Call a kernel that `lower` gave, and pass on to the entry point all that it needs to link."""
    context.add_linking_libs([kernel.library, *dict.fromkeys(kernel.library._linking_libraries)])
    return context.call_internal(builder, kernel.fndesc, kernel.signature, arguments)
