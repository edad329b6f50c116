"""An option is declared once, as `Annotated[TYPE, Option(...)]` on a parameter of its command's function.

`command` reads and checks the keywords by those declarations, and the command line derives its flags from them.
"""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, ParamSpec, TypeVar, Unpack, get_args, get_origin

from msgspec import Struct
from msgspec.structs import replace

from agent_economics.errors import UsageError

_Parameters = ParamSpec("_Parameters")
_Returned = TypeVar("_Returned")

Reader = Callable[[Any, str], Any]
"""From a value or its text, and its flag, to the value to use. Raises `UsageError`."""


class Option(Struct, frozen=True):
    """What a parameter takes. One that may be given by position is a positional argument, and any other is a flag."""

    metavar: str = ""
    """What help calls the value. Without it and without `choices`, the flag is a switch."""
    help: str = ""
    """Without it, there is a keyword and no flag."""
    read: Reader | None = None
    repeats: bool = False
    """It takes one value or several, and `read` is called for each."""
    is_path: bool = False
    choices: tuple[str, ...] | None = None
    group: str = ""
    """The heading under which help lists it."""
    also: str = ""
    """Another spelling of the flag."""
    is_required: bool = False
    """A parameter without a default is required anyway."""
    takes_several: bool = False
    """Several values may follow one flag."""

    def value_of(self, given: Any, flag: str) -> Any:
        """The value to use. Raises `UsageError`."""
        if self.choices and given not in (None, *self.choices):
            raise UsageError(f"{flag}: {given!r} is not one of {', '.join(self.choices)}.")
        if self.read is None or given is None:
            return given
        return tuple(self.read(item, flag) for item in names(given)) if self.repeats else self.read(given, flag)


class Declared(Struct, frozen=True):
    """A parameter of a command's function."""

    option: Option
    is_positional: bool
    is_required: bool


def command(
    *, without_flags: Iterable[str] = (), **own: Option
) -> Callable[[Callable[_Parameters, _Returned]], Callable[_Parameters, _Returned]]:
    """Makes a function read its keywords as declared. Of the shared options, some may have no flag or be its `own`."""

    def decorate(function: Callable[_Parameters, _Returned]) -> Callable[_Parameters, _Returned]:
        declared = _parameters_of(function)
        for keyword, option in (
            own | {name: replace(declared[name].option, help="") for name in without_flags}
        ).items():
            declared[keyword] = replace(declared[keyword], option=option)

        @wraps(function)
        def checked(*positional: _Parameters.args, **keywords: _Parameters.kwargs) -> _Returned:
            for keyword, given in keywords.items():
                if keyword not in declared:
                    raise TypeError(f"{function.__name__}() got an unexpected keyword argument {keyword!r}")
                keywords[keyword] = declared[keyword].option.value_of(given, flag_of(keyword))
            return function(*positional, **keywords)

        vars(checked)["declared"] = declared
        return checked

    return decorate


def declared_by(function: Callable[..., object]) -> dict[str, Declared]:
    """The parameters of a `command`, with those that its `**keywords` stand for."""
    declared: dict[str, Declared] = vars(function)["declared"]
    return declared


def _parameters_of(function: Callable[..., object]) -> dict[str, Declared]:
    declared = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if get_origin(parameter.annotation) is Unpack:
            for keyword, hint in get_args(parameter.annotation)[0].__annotations__.items():
                declared[keyword] = Declared(_option_in(hint), is_positional=False, is_required=False)
        else:
            option = _option_in(parameter.annotation)
            is_required = option.is_required or parameter.default is parameter.empty
            declared[name] = Declared(option, parameter.kind is not parameter.KEYWORD_ONLY, is_required)
    return declared


def _option_in(hint: object) -> Option:
    return next((item for item in getattr(hint, "__metadata__", ()) if isinstance(item, Option)), Option())


def path_option(metavar: str, help: str, **more: Any) -> Option:
    """An option that names a file or a folder."""
    return Option(metavar, help, is_path=True, **more)


def switch(help: str, group: str = "") -> Option:
    """A flag that takes no value."""
    return Option(help=help, group=group)


def flag_of(keyword: str) -> str:
    """The flag that a keyword argument is named after."""
    return "--" + keyword.rstrip("_").replace("_", "-")


def names(given: str | Iterable[str] | None) -> tuple[str, ...]:
    """The values of a flag that may repeat."""
    if given is None:
        return ()
    return (given,) if isinstance(given, str) else tuple(given)


def stated(**values: object) -> dict[str, Any]:
    """The values that are not `None`."""
    return {name: value for name, value in values.items() if value is not None}
