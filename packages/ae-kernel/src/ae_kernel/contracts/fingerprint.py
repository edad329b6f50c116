"""Fingerprints of a check's code. docs/internals/digests.md says what they miss."""

import dis
import inspect
import re
import sys
import textwrap
from collections.abc import Callable, Iterator, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import cache, cached_property, partial
from hashlib import sha256
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import msgspec

_ABSENT = object()
_ANNOTATION_FUNCTIONS = ("__annotate__", "__annotate_func__")
"""From Python 3.14 on, the compiler turns annotations into functions with these names."""
_PLAIN = (type(None), bool, int, float, complex, str, bytes, Decimal, Fraction, date, time, timedelta, range)


def implementation_fingerprint(run: Callable[..., object]) -> str:
    """SHA-256 of the function's source: dedented, lines stripped on the right, no blank line at either end.

    Raises `ValueError` when there is no source: a built-in, a `functools.partial`, a function typed at a prompt.
    """
    function = inspect.unwrap(run.__func__ if isinstance(run, MethodType) else run)
    source = _source(function) if isinstance(function, FunctionType) else None
    if source is None:
        name = getattr(run, "__name__", type(run).__name__)
        raise ValueError(f"{name} has no Python source to fingerprint. Define it with def in a file.")
    return sha256(source.encode()).hexdigest()


def dependency_fingerprint(run: Callable[..., object]) -> str:
    """SHA-256 over the functions of its own package that `run` reaches by name, and the plain values they read."""
    return sha256(msgspec.json.encode(_Walk(_package(inspect.unwrap(run))).describe(run))).hexdigest()


class _Walk:
    """Describes values as plain data that is equal on every supported Python."""

    def __init__(self, package: str, seen: Mapping[int, tuple[int, object]] | None = None) -> None:
        self._package = package
        self._seen = dict(seen or {})

    def describe(self, value: Any) -> object:
        if isinstance(value, Enum):
            return [value.name, self.describe(value.value)]
        if isinstance(value, _PLAIN):
            return repr(value)
        if isinstance(value, re.Pattern):
            return [repr(value.pattern), value.flags]
        if isinstance(value, set | frozenset):
            # Each member is walked on its own, since the order of a set changes from run to run.
            members = (_Walk(self._package, self._seen).describe(item) for item in value)
            return sorted(msgspec.json.encode(member).decode() for member in members)
        if isinstance(value, tuple):  # never "again": whether equal tuples are one object depends on the compiler
            return [self.describe(type(value)), *map(self.describe, value)]
        if id(value) in self._seen:
            return ["again", self._seen[id(value)][0]]
        self._seen[id(value)] = (len(self._seen), value)
        return self._object(value)

    def _object(self, value: Any) -> object:
        if isinstance(value, list):
            return ["list", *map(self.describe, value)]
        if isinstance(value, Mapping):
            return sorted(([str(self.describe(key)), self.describe(item)] for key, item in value.items()), key=str)
        if isinstance(value, partial):
            return self.describe((value.func, value.args, value.keywords))
        if isinstance(value, MethodType):
            return self.describe((value.__func__, value.__self__))
        if isinstance(value, property | cached_property):
            return self.describe(value.fget if isinstance(value, property) else value.func)
        if isinstance(value, FunctionType) and value.__globals__.get("__name__", "").split(".")[0] == self._package:
            return self._function(value)
        if callable(value) and hasattr(value, "__wrapped__"):
            return self.describe(value.__wrapped__)
        if isinstance(value, classmethod):
            return self.describe(value.__func__)
        if isinstance(value, type) and _package(value) == self._package:
            return self._class(value)
        if isinstance(value, type | FunctionType | BuiltinFunctionType):
            return value.__name__  # from outside the package; enough to tell `operator.le` from `operator.ge`
        return self._instance(value)

    def _function(self, function: FunctionType) -> object:
        code = function.__code__
        closure = {
            name: _content(cell) for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True)
        }
        read = {}
        for path in _names(code):
            value = closure[path[0]] if path[0] in closure else function.__globals__.get(path[0], _ABSENT)
            steps = 1
            while steps < len(path) and isinstance(value, ModuleType) and _package(value) == self._package:
                value, steps = getattr(value, path[steps], _ABSENT), steps + 1
            if value is not _ABSENT:
                read[".".join(path[:steps])] = value
        return [
            _source(function),
            self.describe((function.__defaults__, function.__kwdefaults__, vars(function))),
            [[name, self.describe(read[name])] for name in sorted(read)],
            [_handed_in(closure[name]) for name in sorted(closure)],
        ]

    def _class(self, kind: type) -> object:
        """The methods and constants of a class of the package's own."""
        members = {
            name: member
            for base in reversed(kind.__mro__)
            if _package(base) == self._package
            for name, member in vars(base).items()
            if self._is_described(kind, name, member)
        }
        members |= kind.__members__ if issubclass(kind, Enum) else {}
        # Structs and dataclasses with slots keep the defaults of their fields outside their members.
        init = inspect.getattr_static(kind, "__init__")
        defaults = [getattr(init, name, None) for name in ("__defaults__", "__kwdefaults__")]
        members["()"] = getattr(kind, "__struct_defaults__", None if issubclass(kind, Enum) else defaults)
        return [[name, self.describe(members[name])] for name in sorted(members)]

    def _is_described(self, kind: type, name: str, member: object) -> bool:
        """Whether the author of the class wrote this member, and not Python or a library."""
        if name in _ANNOTATION_FUNCTIONS or inspect.ismemberdescriptor(member):
            return False
        if _written_in(member, self._package):
            return True
        return not issubclass(kind, Enum) and not re.fullmatch("_.*_|_abc_impl", name)

    def _instance(self, value: object) -> object:
        """The fields of a settings object. Anything else from outside the package is left out."""
        if isinstance(value, msgspec.Struct):
            return self.describe((type(value), msgspec.structs.asdict(value)))
        if isinstance(value, SimpleNamespace) or _package(type(value)) == self._package:
            slots = {name: getattr(value, name, None) for name in getattr(value, "__slots__", ())}
            return self.describe((type(value), getattr(value, "__dict__", slots)))
        return None


def _package(value: object) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return (name or "").split(".")[0]


def _written_in(member: object, package: str) -> bool:
    """Whether this is a function from a file of the package, and not one that a library generated."""
    own = (
        hasattr(member, "__code__") and getattr(member, "__globals__", {}).get("__name__", "").split(".")[0] == package
    )
    return own and _source(member) is not None


def _handed_in(value: object) -> str | None:
    """The source of a function in a closure: a factory or decorator of one package may hold the rule of another."""
    if not isinstance(value, FunctionType):
        return None
    function = inspect.unwrap(value)
    if not isinstance(function, FunctionType) or _package(function) in sys.stdlib_module_names - {"__main__"}:
        return None
    return _source(function)


def _content(cell: Any) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # not yet assigned
        return _ABSENT


def _source(function: Any) -> str | None:
    """The source of this very function, and not of one that it wraps."""
    code = function.__code__
    return _source_of_code(code, code.co_filename, function.__globals__.get("__name__"))


@cache
def _source_of_code(code: CodeType, filename: str, module: str | None) -> str | None:
    """`filename` is part of the cache key, since code objects of different files can be equal."""
    if filename.startswith(("<stdin", "<string", "<python-input")):
        return None
    # Given bare code, `inspect` would resolve the path of every loaded module to find its home.
    bare = FunctionType(code, {"__name__": module}, closure=tuple(CellType() for _ in code.co_freevars))
    try:
        text = textwrap.dedent(inspect.getsource(bare))
    except OSError:
        return None
    return "\n".join(line.rstrip() for line in text.split("\n")).strip("\n")


@cache
def _names(code: CodeType) -> frozenset[tuple[str, ...]]:
    """Each global or closure name that the code reads, with the attributes taken from it."""
    inner = (
        path
        for constant in code.co_consts
        if isinstance(constant, CodeType)
        for path in _names(constant)
        if path[0] not in code.co_cellvars
    )
    return frozenset((*_paths(code), *inner))


def _paths(code: CodeType) -> Iterator[tuple[str, ...]]:
    path: tuple[str, ...] = ()
    for step in dis.get_instructions(code):
        if path and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            path += (step.argval,)
        elif step.opname != "EXTENDED_ARG":
            if path:
                yield path
            path = (step.argval,) if _reads_outer_name(step, code) else ()


def _reads_outer_name(step: dis.Instruction, code: CodeType) -> bool:
    if step.opname == "LOAD_DEREF":
        return step.argval in code.co_freevars and step.argval != "__class__"  # `super()` loads it from Python 3.12 on
    if step.opname == "LOAD_FROM_DICT_OR_GLOBALS":  # before Python 3.14, a class's annotations use LOAD_NAME
        return code.co_name in _ANNOTATION_FUNCTIONS
    return step.opname in ("LOAD_GLOBAL", "LOAD_NAME")
