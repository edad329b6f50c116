"""Collect the attributes that the user has named, and no other. Every trace source uses it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from hashlib import sha256

from ae_adapters.reading.attribute_names import ANY_KEY, OFFERED, STAND_INS, Attributes
from ae_adapters.reading.parts.rest import Rest
from ae_kernel import EvidenceError
from ae_kernel.evidence.validation import normal_id
from ae_kernel.phrases import printable, quoted

AGENT = "agent"
"""A source fills `Step.agent` when this is among the names."""
MAIN, SUBAGENT = "main", "subagent"
"""The agent of the main thread, and one whose type is not recorded."""

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ARGUMENTS = re.compile(r"\b(?:arg|argument|parameter|tool input|file path)s?\b")
_CONTENT = re.compile(
    r"\b(?:prompt|completion|message|content|input|output|result|response|text|body|instruction|query|question|answer"
    r"|command|choice|document|thinking|reasoning|request data|new context|statement)s?\b|\b(?:request|events)$"
)
_ABOUT_CONTENT = re.compile(
    r"\b(?:id|model|name|version|label|type|tier|role|reason|status|code|format|count|length|token|effort|source"
    r"|language|category|variant|fingerprint)s?$"
)


class Collector:
    """A reader tells it what it knows of each task. The first value told stays.

    `source` is the reader's name for `--from`. Raises `EvidenceError` if a named key holds content.
    """

    def __init__(self, named: Sequence[str], source: str) -> None:
        for name in named:
            if name.startswith(ANY_KEY) and holds_content(name.removeprefix(ANY_KEY)):
                raise _private(name)
        self._named, self._source = named, source
        self._values: Attributes = {name: {} for name in named}
        self._offered = {"source"}
        self._stand_ins: Attributes = {name: {} for name in named if name in STAND_INS}
        keyed = [name for name in named if name in STAND_INS or name not in (*OFFERED, AGENT)]
        self._key_of = {name: name.removeprefix(ANY_KEY) for name in keyed}
        self.keys = frozenset(key for key in self._key_of.values() if not holds_content(key))
        """The keys that are named, with or without `attribute:`."""

    def wants(self, *names: str) -> bool:
        """Whether any of these is named, for a value that takes work to find."""
        return any(name in self._values for name in names)

    def add(self, task_id: str, **values: object) -> None:
        """Values under our own names, such as `session=`. `prompt=` takes the text, and keeps only its digest."""
        for name, value in values.items():
            if value is None or value == "":
                continue
            self._offered.add(name)
            own = self._stand_ins.get(name, self._values.get(name))
            if own is not None and task_id not in own:
                _keep(own, task_id, prompt_digest(str(value)) if name == "prompt" else value)

    def add_place(self, task_id: str, below: str, remote: str = "", working_folder: str = "") -> None:
        """The path of the task's file from the folder that the user gave, and what it records of the repository."""
        first, is_in_folder, _ = below.partition("/")
        self.add(task_id, folder=is_in_folder and first)
        if "repository" in self._values:
            from ae_adapters.reading.repositories import repository_name  # its patterns take time to compile

            self.add(task_id, repository=repository_name(remote, working_folder))
        elif remote or working_folder:
            self.offer("repository")

    def add_prompt_digest(self, task_id: str, digest: str) -> None:
        """For a reader that drops the text early, and keeps its `prompt_digest`."""
        if digest and "prompt" in self._values:
            self._values["prompt"].setdefault(task_id, digest)

    def add_keyed(self, task_id: str, entries: Mapping[str, object]) -> None:
        """Span attributes, tags or metadata, by the source's own keys."""
        if not self._named:
            return
        self.offer(keys=entries)
        for name, key in self._key_of.items():
            if key in entries and key in self.keys and task_id not in self._values[name]:
                _keep(self._values[name], task_id, entries[key])

    def offer(self, *names: str, keys: Iterable[str] = ()) -> None:
        """Note what the export has besides, for the message about a name that it lacks."""
        self._offered.update(names)
        self._offered.update(ANY_KEY + key for key in keys)

    def drop_stand_ins(self, rest: Rest) -> None:
        """A stand-in serves only if no task of the whole export has a value under the name itself."""
        for name, stand_ins in self._stand_ins.items():
            topic = f"attributes of {self._source}"
            if (self._values[name] or stand_ins) and rest.holds(topic, name, here=bool(self._values[name])):
                stand_ins.clear()

    def values_of(self, task_id: str) -> dict[str, str]:
        """The task's value under each name that it has one for."""
        by_name = {name: own or self._stand_ins.get(name, {}) for name, own in self._values.items()}
        values = {name: own[task_id] for name, own in by_name.items() if task_id in own}
        return values | ({"source": self._source} if "source" in self._values else {})

    def offered(self) -> list[str]:
        """The other names that the export has, if any was asked for."""
        names = self._offered - self._values.keys() if self._named else set()
        return sorted(name for name in names if name in OFFERED or not holds_content(name.removeprefix(ANY_KEY)))


def _keep(values: dict[str, str], task_id: str, value: object) -> None:
    if text := _text(value):
        values[task_id] = text


def prompt_digest(text: str) -> str:
    """The digest that `plan --tasks` gives the same text as an `input`. A blank text has none."""
    return sha256(text.replace("\r\n", "\n").encode(errors="replace")).hexdigest() if text.strip() else ""


@lru_cache(maxsize=4096)
def holds_content(key: str) -> bool:
    """Whether the key's words speak of a prompt, a response or an argument, and not of a fact about one."""
    words = " ".join(_WORD.findall(key)).lower()
    return bool(_ARGUMENTS.search(words) or (_CONTENT.search(words) and not _ABOUT_CONTENT.search(words)))


def _text(value: object) -> str:
    """A list, such as of tags, is its members in sorted order. An object is no value."""
    if isinstance(value, str):
        return normal_id(printable(value))
    if isinstance(value, list | tuple):
        return ", ".join(sorted(filter(None, map(_text, value))))
    return str(value).lower() if isinstance(value, int | float) else ""


def _private(name: str) -> EvidenceError:
    return EvidenceError(
        code="private-attribute",
        where=quoted(name),
        problem="names a key for prompts, responses or arguments, which enter no report",
        fix="Name prompt to group by the digest of the first prompt, or record the value under a key of its own.",
    )
