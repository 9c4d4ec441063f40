"""A numba compiler whose kernels round the same way, whatever else the process has compiled or loaded.

numba copies a callee into each caller, optimises it again there, and runs whichever copy was loaded first.
Under `fastmath` the copies differ in the last bit, so a log from a first start would not replay.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

_COMPILED_FROM_PYTHON = "_ZN"  # the prefix of their names; numba finds its other helpers by name


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _finalize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage is Linkage.linkonce_odr and function.name.startswith(_COMPILED_FROM_PYTHON):
                function.linkage = Linkage.internal
        super()._finalize_final_module()


class OwnCalleesCompiler(Compiler):  # type: ignore[misc]
    """Each kernel runs its own copies of its callees."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)
