"""A transcript's `cost-state` records are running totals, so the last one says what its session cost."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from ae_adapters.families.sessions.notes import generous_usd
from ae_adapters.reading.tasks import StatedCost
from ae_adapters.sources.claude_code.continuation import Share, continues, less, size
from ae_adapters.sources.claude_code.ledger import Ledger
from ae_adapters.sources.claude_code.notes import UNSHOWN
from ae_adapters.sources.claude_code.transcript import NO_TIME, Call, Counts, Result, Transcript, by_age, summed


def stated_by_sessions(files: Sequence[Transcript], ledger: Ledger) -> list[StatedCost]:
    """What each session says that it cost. A session whose totals exceed its rows gets a note."""
    sessions = sorted((file for file in files if file.results and not (file.is_run or file.is_subagent)), key=by_age)
    if not sessions:
        return []
    subagent_calls: dict[str, list[Call]] = defaultdict(list)
    for call, _, owner in ledger.calls.values():
        if owner.is_subagent:
            subagent_calls[owner.session].append(call)
    stated: list[StatedCost] = []
    covered: set[str] = set()
    states: dict[str, list[Result]] = defaultdict(list)
    for file in sessions:
        state = file.results[-1]
        rows = [ledger.calls[call.id] for call in file.calls[: state.calls[1]]]
        origins = {state.session, *(key for _, _, owner in rows for key in owner.recorded_sessions)}
        earlier = [other for session in sorted(origins) for other in states[session]]
        end = _end_of(state, file)
        delegated = [call for call in subagent_calls[state.session] if not end or (call.time or NO_TIME) < end]
        calls = {call.id: call for call in (*(call for call, _, _ in rows), *delegated) if call.id not in covered}
        shown = summed(calls.values())
        share = _share(state, earlier, shown)
        covered.update(calls)
        states[state.session] += file.results
        if share.cost_usd is not None:
            stated.append(StatedCost(share.cost_usd, event_ids=tuple(calls)))
        unshown = [max(sum(counts[at] for counts in share.totals.values()) - shown[at], 0) for at in range(4)]
        if any(unshown):
            file.note(UNSHOWN, state.session, state.line, generous_usd(unshown))
    return stated


def _share(state: Result, earlier: list[Result], shown: Counts) -> Share:
    """A fork or a copy of a session begins with a total that its origin saved."""
    fitting = [other for other in earlier if continues(state, other, shown)]
    return less(state, max(fitting, key=size)) if fitting else Share(state.totals or {}, state.cost_usd)


def _end_of(state: Result, file: Transcript) -> datetime | None:
    """When the first call after the state was made, since the record has no time of its own."""
    return next((call.time for call in file.calls[state.calls[1] :]), None)
