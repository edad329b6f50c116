"""Name the tasks, and say where each begins."""

from datetime import datetime

from ae_adapters.sources.claude_code.transcript import NO_TIME, Prompt, Transcript
from ae_kernel.evidence.validation import normal_id


class Tasks:
    """A task is named for the record that begins it, which a fork copies unchanged. So more files change no name."""

    def __init__(self, by_session: bool) -> None:
        self._by_session = by_session
        self._names: dict[str, str] = {}
        self.starts: dict[str, str] = {}
        self.origins: dict[str, tuple[Transcript, int]] = {}
        """The file and the line of each start."""

    def of(self, file: Transcript) -> list[str]:
        """The task of each of the file's prompts, or its one task if it has none."""
        if file.prompts and not self._by_session:
            names: list[str] = []
            for prompt in file.prompts:
                if prompt.follows_up and names:
                    self._names.setdefault(prompt.id, names[-1])
                names.append(self._named(prompt, file))
            return names
        first = file.prompts[0] if file.prompts else Prompt("", 1, None)
        start = Prompt(session_of(file), first.line, None if file.start == NO_TIME else file.start)
        return [self._named(start, file)] * max(len(file.prompts), 1)

    def _named(self, start: Prompt, file: Transcript) -> str:
        if start.id not in self._names:
            name = _name(start.time, start.id[:8])
            if name in self.starts:
                name = _name(start.time, start.id)
            while name in self.starts:
                name += "+"
            self._names[start.id] = name
            self.starts[name] = file.at(start.line)
            self.origins[name] = file, start.line
        return self._names[start.id]


def session_of(file: Transcript) -> str:
    """The file's name is the session's, unless someone has renamed it."""
    if file.is_run:
        return file.recorded_sessions[0]
    recorded = file.recorded_sessions or [file.session]
    return file.session if file.session in recorded else recorded[-1]


def _name(time: datetime | None, key: str) -> str:
    """The prefix also keeps a spreadsheet from reading `12e45678` as a number."""
    return normal_id(f"{time.date() if time else 'run'}-{key}")
