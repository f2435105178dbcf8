"""Numba's cache on disk, as a saving of time that can never be a cause of failure."""

import functools
import logging
import pickle
import zlib
from contextlib import suppress
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.serialize import dumps

from glassnet.errors import require

_log = logging.getLogger("glassnet")


class _Checksummed(CompileResultCacheImpl):
    """Damage inside the machine code would unpickle well, and then crash the process."""

    def reduce(self, result: Any) -> tuple[bytes, int]:
        content = dumps(super().reduce(result))
        return content, zlib.crc32(content)

    def rebuild(self, context: Any, payload: tuple[bytes, int]) -> Any:
        content, checksum = payload
        require(zlib.crc32(content) == checksum, "the checksum matches")
        return super().rebuild(context, pickle.loads(content))


class ForgivingCache(FunctionCache):
    _impl_class = _Checksummed

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba would first import all that it can compile, and SciPy: a third of a short command's time.
            return self._load_overload(signature, context)
        except Exception:  # A damaged pickle can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            super().save_overload(signature, result)
        except Exception:  # Saving reads the index too.
            _warn_once(self.cache_path)


@functools.cache
def _warn_once(folder: str) -> None:
    _log.warning(
        f"glassnet: cannot save the compiled engine in {folder}. Set NUMBA_CACHE_DIR to another folder."
    )
