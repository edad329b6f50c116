"""Where each task ran, what it was asked, and which agent made each call."""

from bisect import bisect_right
from operator import attrgetter

from ae_adapters.reading.attributes import MAIN, SUBAGENT, Collector, prompt_digest
from ae_adapters.sources.claude_code import content
from ae_adapters.sources.claude_code.fields import PlacedRecord, Record, Records
from ae_adapters.sources.claude_code.ledger import Ledger
from ae_adapters.sources.claude_code.transcript import Call, Place, Transcript, session_of

PLACED = frozenset(("project", "branch", "session", "repository"))
_NOWHERE = Place(0, "", "", "")


def noting_places(records: Records, file: Transcript) -> Records:
    """The records, while the file gains a place wherever the branch or the run changes."""
    last = _NOWHERE
    for line, record in records:
        if isinstance(record, PlacedRecord):
            run = record.run_session_id or last.run
            folder = (last.folder if run == last.run else "") or record.cwd or ""  # the agent's own `cd` moves no task
            branch = last.branch if record.git_branch is None else record.git_branch
            if (folder, branch, run) != (last.folder, last.branch, last.run):
                last = Place(line, folder, branch, run)
                file.places.append(last)
        yield line, record


def noting_prompts(records: Records, file: Transcript) -> Records:
    """The records, while the file gains the digest of each text of the user. A run's counts for the run's first line."""
    for line, record in records:
        if isinstance(record, Record) and record.type == "user" and record.message and not record.run_parent:
            blocks = content.texts(record.message.content)
            whole, typed = "\n".join(blocks), content.as_typed(blocks)
            if digest := prompt_digest(whole if whole.strip() == typed else typed):
                file.typed.setdefault(file.prompts[-1].line if file.is_run and file.prompts else line, digest)
        yield line, record


def collect(collector: Collector, ledger: Ledger) -> None:
    """Tell the collector what holds at the record that begins each task."""
    collector.offer("project", "branch", "session", "prompt", "repository")
    for task, (file, line) in ledger.origins.items():
        at = max(bisect_right(file.places, line, key=attrgetter("line")) - 1, 0)
        place = file.places[at] if file.places else _NOWHERE
        collector.add(task, project=place.folder, branch=place.branch, session=place.run or session_of(file))
        collector.add_place(task, file.below, working_folder=place.folder)
        if file.prompts:
            collector.add_prompt_digest(task, file.typed.get(line, ""))


class Agents:
    """Tells which agent made a call."""

    def __init__(self, ledger: Ledger, files: list[Transcript]) -> None:
        self._types = {each.key: each.agent for file in files for each in file.delegations if each.agent}
        self._first_parents = {id(file): spells[0][1] for file, spells in ledger.spells}
        self._totals = {(id(file), result.line) for file in files if file.is_run for result in file.results}

    def of(self, call: Call, file: Transcript) -> str:
        """What only a run's totals show has none, since they do not tell agents apart."""
        if (id(file), call.line) in self._totals:
            return ""
        if call.parent:
            return self._types.get(call.parent, SUBAGENT)
        if file.is_subagent:
            return file.agent_type or self._types.get(self._first_parents.get(id(file), ""), SUBAGENT)
        return MAIN
