"""Compiled code on disk: never stale, and never a cause of failure.

numba's own cache watches only the file that holds a kernel, and raises on import when it can write nowhere.
"""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from numba.core.caching import FunctionCache

# Each compiled function, with a digest of its file as it was imported.
_sources: dict[object, str] = {}


def watch(function: Callable[..., object]) -> None:
    """Make every cached kernel that calls this function depend on the function's file."""
    _sources[function] = ""
    with suppress(OSError):  # Code typed into a notebook has no file.
        _sources[function] = hashlib.sha256(Path(inspect.getfile(function)).read_bytes()).hexdigest()


def cached[Compiled](compiled: Compiled) -> Compiled:
    """Give a numba function a cache, if any folder is writable."""
    target: Any = compiled
    watch(target.__wrapped__)
    with suppress(RuntimeError):
        target._cache = _Cache(target.__wrapped__)  # type: ignore[no-untyped-call]
    return compiled


class _Cache(FunctionCache):
    def _index_key(self, signature: object, codegen: object) -> tuple[object, ...]:
        return (*FunctionCache._index_key(self, signature, codegen), tuple(_ingredients(self._py_func, set())))

    def save_overload(self, signature: object, data: object) -> None:
        with suppress(OSError):  # A full disk only costs the next run a compilation.
            FunctionCache.save_overload(self, signature, data)


def _ingredients(function: FunctionType, seen: set[FunctionType]) -> Iterator[str]:
    """The files of the function and of all that it calls, and the constants that compilation freezes."""
    seen.add(function)
    yield _sources[function]
    names = sorted(_names(function.__code__))
    values = [function.__globals__.get(name) for name in names]
    values += [vars(module).get(name) for module in values if isinstance(module, ModuleType) for name in names]
    for value in (*values, *(cell.cell_contents for cell in function.__closure__ or ())):
        if isinstance(value, int | float):
            yield repr(value)
        elif (
            isinstance(callee := getattr(value, "__wrapped__", None), FunctionType) and callee in _sources.keys() - seen
        ):
            yield from _ingredients(callee, seen)


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))
