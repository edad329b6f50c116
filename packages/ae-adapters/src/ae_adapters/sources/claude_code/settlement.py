"""The rows of `claude -p` lack output counts and whole calls, so they are settled against the run's result."""

from collections.abc import Iterator, Sequence

from ae_adapters.families.sessions.notes import generous_usd
from ae_adapters.reading.meter.terms import split_terms
from ae_adapters.reading.tasks import StatedCost
from ae_adapters.sources.claude_code.continuation import Continuations, Share, main_model
from ae_adapters.sources.claude_code.notes import CARRIED, CONTINUED, DECLINED, UNLISTED
from ae_adapters.sources.claude_code.transcript import (
    Call,
    Counts,
    Result,
    Totals,
    Transcript,
    counts_of,
    listed_as,
    search_of,
    summed,
)


def settle(files: Sequence[Transcript], skipped: Sequence[Transcript]) -> list[StatedCost]:
    """Make each run's calls add up to its share of its result, and return what the results say that they cost.

    A run may continue one of the `skipped` files, which are not counted.
    """
    runs = [file for file in files if file.is_run]
    if not runs:
        return []
    continuations = Continuations([*files, *skipped])
    stated: dict[str, StatedCost] = {}
    for file in sorted(runs, key=lambda file: file.below):
        for result in file.results:
            shown = [call for call in file.calls[slice(*result.calls)] if not call.failed]
            share = continuations.share(result, shown)
            first_added = len(file.calls)
            _Settlement(file, result, share).settle(shown)
            if share.cost_usd is not None:
                calls = shown + file.calls[first_added:]
                stated[result.id] = StatedCost(share.cost_usd, event_ids=tuple(call.id for call in calls))
    return list(stated.values())


class _Settlement:
    """One result, and the file that its missing calls are added to."""

    def __init__(self, file: Transcript, result: Result, share: Share) -> None:
        self._file, self._result, self._share = file, result, share

    def settle(self, shown: list[Call]) -> None:
        file, result = self._file, self._result
        totals = {model: counts for model, counts in self._share.totals.items() if any(counts)}
        rows = [call for call in shown if not call.declined or listed_as(call.model, totals)]
        if result.totals:
            for delegation in file.delegations[slice(*result.delegations)]:
                delegation.covered = bool(totals)
        elif result.totals is None:  # totals that cannot be read are a gap
            file.calls.append(self._call(result.id, "", final=False))
        elif rows := [call for call in rows if not call.parent]:  # an old result has only the main loop's usage
            totals = {split_terms(rows[-1].model)[0]: counts_of(result.main_loop)} if result.main_loop else {}
        elif result.cost_usd or result.main_loop:
            unnamed = self._call(result.id, "")
            unnamed.cost_usd = result.cost_usd or None  # no model is named, so no rate can price the tokens
            file.calls.append(unnamed)
        if self._share.is_guess:
            file.note(CONTINUED, result.id, result.line, _usd_of(result.totals or {}) - _usd_of(totals))
        self._add_models(totals, rows)
        file.calls += self._unlisted_declines(totals, shown)

    def _add_models(self, totals: Totals, rows: list[Call]) -> None:
        result, largest = self._result, main_model(totals)
        owners = [listed_as(call.model, totals) or largest for call in rows]
        main_hour_writes = counts_of(result.main_loop)[5] - summed(call for call in rows if not call.parent)[5]
        for model, total in sorted(totals.items()):
            own = [call for call, owner in zip(rows, owners, strict=True) if owner == model]
            rest = self._call(f"{result.id}:{model}", model)
            hour_writes = max(total[5] - summed(own)[5], 0)
            if model == largest:
                rest.model = model + result.terms
                rest.calls = 1 if own else result.turns
                hour_writes = max(hour_writes, main_hour_writes)
            self._add_rest(rest, total, own, hour_writes)

    def _add_rest(self, rest: Call, total: Counts, rows: list[Call], hour_writes: int) -> None:
        """Rows keep their own input, which sets their price tier. What they lack goes to the last row or to `rest`."""
        shown = summed(rows)[:4]
        fresh, output, read, write = (max(whole - part, 0) for whole, part in zip(total, shown, strict=False))
        for call in rows:
            call.final = call.final or total[1] >= shown[1]
            call.model = split_terms(rest.model)[0] + split_terms(call.model)[1]
            if not call.tokens:
                call.cost_usd = 0.0  # its tokens are in the rest
        last = next((call for call in reversed(rows) if call.tokens), None)
        if last and last.tokens and not (fresh or read or write):
            last.tokens = (last.tokens[0], last.tokens[1] + output, *last.tokens[2:])
        else:
            last, hour = rest, min(hour_writes, write)
            rest.tokens = (fresh, output, read, write - hour, hour)
            self._file.calls.append(rest)
            is_main_loop = total[:4] == counts_of(self._result.main_loop)[:4]
            may_be_earlier = self._share.may_hold_earlier and self._result.totals and not is_main_loop
            self._file.note(CARRIED if may_be_earlier else UNLISTED, rest.id, rest.line, generous_usd(rest.tokens))
        listed = sum(tool.calls for call in rows for tool in call.tools if tool.name == "web_search")
        if total[4] > listed:
            last.tools.append(search_of(rest, None, total[4] - listed))

    def _unlisted_declines(self, totals: Totals, shown: list[Call]) -> Iterator[Call]:
        """The attempts before the last call's fallback, where neither the totals nor a row has their model."""
        counted = {call.model for call in shown if call.declined}
        for index, (model, tokens) in enumerate(self._result.declined):
            if model not in counted and not listed_as(model, totals):
                call = self._call(f"{self._result.id}:declined:{index}", model)
                call.tokens = tokens
                if not tokens[1]:
                    self._file.note(DECLINED, call.id, call.line, generous_usd(tokens))
                yield call

    def _call(self, key: str, model: str, final: bool = True) -> Call:
        return Call(key, model, None, final, self._result.line, None, self._result.prompt, "", [], is_apart=True)


def _usd_of(totals: Totals) -> float:
    return sum(generous_usd(counts[:4]) for counts in totals.values())
