"""`schema`: the JSON Schema of a file or a report."""

from typing import Annotated

from ae_render.primitives.escaping import json_text
from ae_render.schemas import NAMES, schema_of
from agent_economics.errors import UsageError
from agent_economics.options import Option, command
from agent_economics.results import PlainResult, Result

_BY_COMMAND = {
    "evaluate": "report",
    "evaluate-report": "report",
    "compare": "frontier-report",
    "frontier": "frontier-report",
    "usage": "usage-report",
    "power": "power-report",
}


class Schema(PlainResult):
    """The JSON Schema of one file or report."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _data(self) -> object:
        return schema_of(self._name)

    def _markdown(self) -> str:
        return f"```json\n{json_text(self._data())}```\n"

    def _summary(self) -> str:
        return self._name


@command()
def schema(name: Annotated[str, Option("NAME", f"one of {', '.join(NAMES)}")]) -> Result:
    """The schema of this name. A report also goes by its command's name. Raises `UsageError` if there is none."""
    known = _BY_COMMAND.get(name, name)
    if known not in NAMES:
        raise UsageError(f"there is no schema {name!r}. Choose one of {', '.join(NAMES)}.")
    return Schema(known)
