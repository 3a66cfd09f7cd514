"""A digest of a function and of all that it refers to, so that what it made is reused until it is edited."""

import hashlib
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType

PLAIN_VALUES = (str, bytes, int, float, PurePath, type(None), type(...))


def recipe_key(make: Callable[..., object]) -> str:
    """Covers the code, its default and captured values, and the constants and helpers that it names.

    Comments and line numbers do not count. Neither do the files and programs that the recipe reads and runs.
    """
    return hashlib.sha256(repr(_describe(make, set())).encode()).hexdigest()[:12]


def _is_library(module_name: str) -> bool:
    file = getattr(sys.modules.get(module_name), "__file__", None) or ""
    return module_name.partition(".")[0] in sys.stdlib_module_names or "-packages/" in file


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _named_values(scope: Mapping[str, object], names: list[str], prefix: str = "") -> dict[str, object]:
    """The values of these names. In one of our modules they are looked up again, as in `wheels.KERNEL`."""
    found: dict[str, object] = {}
    for name in names:
        if name in scope:
            value = found[prefix + name] = scope[name]
            if isinstance(value, ModuleType) and not _is_library(value.__name__):
                others = [other for other in names if other != name]
                found |= _named_values(vars(value), others, f"{prefix}{name}.")
    return found


def _describe_function(function: FunctionType, seen: set[object]) -> object:
    code = function.__code__
    captured = [cell.cell_contents for cell in function.__closure__ or ()]
    scope = function.__globals__ | dict(zip(code.co_freevars, captured, strict=True))
    named = _named_values(scope, sorted({*_names_in(code), *code.co_freevars}))
    return _describe([code, function.__defaults__, function.__kwdefaults__, named], seen)


def _describe(value: object, seen: set[object]) -> object:
    if isinstance(value, PLAIN_VALUES):
        return value
    if isinstance(value, list | tuple):
        return [_describe(item, seen) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(repr(_describe(item, seen)) for item in value)
    if isinstance(value, dict):
        return _describe(list(value.items()), seen)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_varnames, _describe(value.co_consts, seen)]
    if isinstance(value, ModuleType):
        return value.__name__
    if callable(value) and hasattr(value, "__qualname__"):
        if value in seen or _is_library(value.__module__ or ""):
            return value.__qualname__
        seen.add(value)
        if isinstance(value, FunctionType):
            return _describe_function(value, seen)
        if isinstance(value, type):
            members = vars(value).items()
            return _describe({k: v for k, v in members if not k.startswith("__") or callable(v)}, seen)
    raise TypeError(f"a recipe cannot depend on {value!r}, since a change in it would not be noticed")
