"""What a transcript or a run can lack, with generous estimates for the requests that Claude Code does not record."""

from ae_adapters.reading.notes import Fate, Kind

TITLE_USD = 0.01
RECAP_USD = 0.25
SEARCH_USD = 0.15
CALL_RECORD_SHARE = 0.1
_UNRECORDED = "Claude Code records no usage for that, so the totals leave it out"

NO_COUNTS_GIVEN = Kind(
    code="claude-call-without-counts",
    fate=Fate.GAP,
    meaning="a model call has no usable token counts",
    fix="Have the gateway pass on usage, or assume a cost with unknown_event_cost_usd.",
)
UNFINISHED_RUN = Kind(
    code="claude-unfinished-run",
    fate=Fate.DOUBT,
    noun="run without a result record",
    plural="runs without a result record",
    meaning="its output tokens and some of its calls are missing",
    fix="Let the run finish, or give the transcript of its session.",
)
TITLE = Kind(
    code="claude-title",
    fate=Fate.LIMIT,
    noun="generated title",
    meaning=_UNRECORDED,
)
RECAP = Kind(
    code="claude-recap",
    fate=Fate.LIMIT,
    noun="recap",
    meaning=_UNRECORDED,
)
SEARCH = Kind(
    code="claude-search",
    fate=Fate.LIMIT,
    noun="web search",
    plural="web searches",
    meaning="search fees and tokens are not recorded",
    fix="Price them as tool:WebSearch.",
)
CLIENT_RESPONSE = Kind(
    code="claude-client-response",
    fate=Fate.LIMIT,
    noun="response written by the client",
    plural="responses written by the client",
    meaning="if the model was interrupted there, its output is not counted",
)
CALL_RECORD = Kind(
    code="claude-call-record",
    fate=Fate.LIMIT,
    noun="record of model calls skipped",
    plural="records of model calls skipped",
    meaning="the layout of calls.jsonl.record is not published, so calls that only it holds are not counted",
)
UNSHOWN = Kind(
    code="claude-unshown-tokens",
    fate=Fate.LIMIT,
    noun="session that states more tokens than its rows show",
    plural="sessions that state more tokens than their rows show",
    meaning="the totals leave the difference out, which may be calls without a row or the spend of an earlier session",
)
CONTINUED = Kind(
    code="claude-continued-run",
    fate=Fate.LIMIT,
    noun="run taken to continue an earlier one",
    plural="runs taken to continue earlier ones",
    meaning="the earlier totals are taken off, which is wrong before Claude Code 2.1.277",
    fix="With --output-format stream-json, a run names its version.",
)
CARRIED = Kind(
    code="claude-carried-totals",
    fate=Fate.AT_MOST,
    noun="total from a result record that exceeds its run's own calls",
    plural="totals from result records that exceed their runs' own calls",
    meaning="the excess is counted, although it may be earlier spend of a resumed or forked session",
    fix="If the run continues another, add that run's output.",
)
DECLINED = Kind(
    code="claude-declined-attempt",
    fate=Fate.AT_MOST,
    noun="attempt declined before any output",
    plural="attempts declined before any output",
    meaning="its input is counted, although only some kinds of refusal are billed",
)
UNLISTED = Kind(
    code="claude-unlisted-calls",
    fate=Fate.HARMLESS,
    noun="total from a result record",
    plural="totals from result records",
    meaning="the calls behind a total are not listed, so the call count may be too low",
)
QUEUED = Kind(
    code="claude-queued-prompt",
    fate=Fate.HARMLESS,
    noun="prompt typed during a turn",
    plural="prompts typed during a turn",
    meaning="such a prompt joins the running task",
)
