"""Compiled kernels on disk.

Numba's own cache misses an edit to a callee in another file, raises where no folder is writable, and
lets two processes race on its index. Here each kernel is one file, named after everything that shapes
its code and moved into place whole.
"""

import hashlib
import logging
import os
import pickle
import sys
import tempfile
from contextlib import suppress
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

_PACKAGE = Path(__file__).parent.parent


class KernelCache(NullCache):
    def __init__(self, name: str) -> None:
        self._name = name

    def load_overload(self, signature: Any, context: Any) -> Any:
        for path in self._paths(signature, context.codegen()):
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                return CompileResult._rebuild(context, *pickle.loads(path.read_bytes()))
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        content = dumps(result._reduce())
        for path in self._paths(signature, result.codegen):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                    draft = Path(folder, path.name)
                    draft.write_bytes(content)
                    draft.replace(path)
                return

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        key = repr((signature, codegen.magic_tuple(), _sources_digest(*self._name.split(".")[1:-2])))
        name = f"{self._name}.{hashlib.sha256(key.encode()).hexdigest()[:24]}.kernel"
        return [folder / name for folder in _folders()]


def _folders() -> list[Path]:
    """Where kernels are kept: the first of these that can be written."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "nearkin")]
    user = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    return [_PACKAGE / "native" / "__pycache__", *([user / "nearkin"] if user.is_absolute() else [])]


@cache
def _sources_digest(*package: str) -> str:
    """A kernel may call anything in its own package, in those that hold it, or in `native`."""
    digest = hashlib.sha256(repr((sys.version, numba.__version__, llvmlite.__version__)).encode())
    for folder in ("native", *accumulate(package, "{}/{}".format)):
        for source in sorted((_PACKAGE / folder).glob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()


@cache
def _announce_compiling() -> None:
    logging.getLogger("nearkin.native").info("Compiling for this processor. This happens once.")
