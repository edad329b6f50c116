"""Find the runs and the results in the output of `claude -p`."""

import re

from ae_adapters.sources.claude_code.fields import Record
from ae_adapters.sources.claude_code.notes import UNFINISHED_RUN
from ae_adapters.sources.claude_code.transcript import Prompt, Result, Transcript, totals_of
from ae_adapters.sources.claude_code.usage import usage_of

_FIRST_TO_CARRY_TOTALS = (2, 1, 277)
_VERSION = re.compile(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})")


class Runs:
    """Starts a task for each run in a file, and notes which calls each result closes."""

    def __init__(self, transcript: Transcript) -> None:
        self._file = transcript
        self._session: str | None = None
        self._carries_totals: bool | None = None
        self._ended = self._notified = False
        self._closed_calls = self._closed_delegations = 0
        self._results: set[str] = set()

    def feed(self, record: Record, line: int) -> None:
        """Take in a record, before its call is added to the transcript."""
        file, is_main = self._file, not record.run_parent
        if not file.is_run or record.run_session_id != self._session:
            self.finish()
            self._session, self._carries_totals, file.is_run = record.run_session_id, None, True
            file.recorded_sessions.append(self._session or file.session)
            self._begin(record, line)
        elif self._ended and record.subtype == "task_notification":
            self._notified = True
        elif self._ended and is_main and (record.subtype == "init" or record.type in ("assistant", "result")):
            if not self._notified:  # the turn that a background task sets off belongs to the same run
                self._begin(record, line)
            self._ended = False
        if record.version and (version := _VERSION.match(record.version)):
            self._carries_totals = tuple(map(int, version.groups())) >= _FIRST_TO_CARRY_TOTALS
        if record.type == "result":
            key = record.uuid or f"{file.prompts[-1].id}:{line}"
            if key not in self._results:
                self._results.add(key)
                file.results.append(self._result(record, key, line))
                self._close()
            self._ended, self._notified = True, False

    def finish(self) -> None:
        """End a run. Calls after its last result stay as recorded."""
        file = self._file
        if file.is_run and len(file.calls) > self._closed_calls:
            file.note(UNFINISHED_RUN, file.prompts[-1].id, file.prompts[-1].line)
        self._close()

    def _close(self) -> None:
        self._closed_calls, self._closed_delegations = len(self._file.calls), len(self._file.delegations)

    def _begin(self, record: Record, line: int) -> None:
        self._file.prompts.append(Prompt(record.uuid or f"{self._session or self._file.session}:{line}", line, None))
        self._ended = False

    def _result(self, record: Record, key: str, line: int) -> Result:
        file, usage = self._file, usage_of(record.usage)
        declined = [(step.model, step.usage.buckets()) for step in usage.steps if step.was_declined]
        return Result(
            id=key,
            line=line,
            session=file.recorded_sessions[-1],
            totals=totals_of(record.model_usage),
            cost_usd=record.total_cost_usd,
            prompt=len(file.prompts) - 1,
            calls=(self._closed_calls, len(file.calls)),
            delegations=(self._closed_delegations, len(file.delegations)),
            main_loop=usage.buckets(),
            terms=usage.billed_name(""),
            turns=record.num_turns or 1,
            declined=[(model, tokens) for model, tokens in declined if model and tokens],
            failed=record.is_failed_result(),
            carries_totals=self._carries_totals,
        )
