"""Warnings about spend that the files may leave out."""

from collections import Counter, defaultdict

from ae_adapters.sources.claude_code.lines import CUT_OFF, DAMAGED
from ae_adapters.sources.claude_code.transcript import Transcript
from ae_kernel.phrases import counted

_UNLOGGED = "Claude Code records no usage for that, so the totals leave it out."
_WORDING = {
    DAMAGED: ("unreadable line", "", "Spend recorded there may be missing."),
    CUT_OFF: ("cut-off last line", "", "The session may still be running; read it again when it has ended."),
    "unfinished": ("run without a result record", "runs without a result record", "The totals are a lower bound."),
    "orphan": ("subagent file without its session", "subagent files without their session", "Add the session's file."),
    "empty": ("path without a transcript", "paths without a transcript", "Nothing is counted there."),
    "spans": (
        "OpenTelemetry file passed over",
        "OpenTelemetry files passed over",
        "A run reads one kind of source: read the spans with --from otel.",
    ),
    "foreign": (
        "JSON lines file that is no transcript",
        "JSON lines files that are no transcripts",
        "Nothing is counted there.",
    ),
    "record": (
        "record of model calls passed over",
        "records of model calls passed over",
        "Its layout is not published, so calls that only it holds are not counted.",
    ),
    "unshown": (
        "session that states more tokens than its rows show",
        "sessions that state more tokens than their rows show",
        "The totals leave the difference out. It may be calls without a row, or the spend of an earlier session.",
    ),
    "carried": (
        "total from a result record that exceeds its run's own calls",
        "totals from result records that exceed their runs' own calls",
        "The excess is counted. It is either calls that are not listed, or earlier spend of a resumed or forked "
        "session. If the run continues another, add that run's output.",
    ),
    "continued": (
        "run taken to continue an earlier one",
        "runs taken to continue earlier ones",
        "The earlier totals are taken off, which is wrong before Claude Code 2.1.277. "
        "With --output-format stream-json, a run names its version.",
    ),
    "declined": (
        "attempt declined before any output",
        "attempts declined before any output",
        "Its input is counted, although only some kinds of refusal are billed.",
    ),
    "repeated": ("run skipped", "runs skipped", "The transcript of the same session is read in its place."),
    "compact_boundary": ("compaction", "", _UNLOGGED),
    "away_summary": ("recap", "", _UNLOGGED),
    "title": ("generated title", "", _UNLOGGED),
    "search": ("web search", "web searches", "Search fees and tokens are not recorded; price them as tool:WebSearch."),
    "interrupted": (
        "response written by the client",
        "responses written by the client",
        "If the model was interrupted there, its output is not counted.",
    ),
    "unlisted": (
        "total from a result record",
        "totals from result records",
        "The calls behind a total are not listed, so the call count may be too low.",
    ),
    "region": ("call pinned to the US region", "calls pinned to the US region", "That may cost more than list prices."),
    "queued": ("prompt typed during a turn", "prompts typed during a turn", "Such a prompt joins the running task."),
}


def warnings_of(transcripts: list[Transcript], whole_files: dict[str, list[str]]) -> list[str]:
    """One warning for each kind of doubt, with a count and the first place. `whole_files` adds doubts by kind."""
    places: dict[str, dict[str, str]] = defaultdict(dict)
    logged = Counter(file.session for file in transcripts if file.agent.startswith("acompact") and file.calls)
    for file in sorted(transcripts, key=lambda file: file.name):
        for kind, key, line in file.doubts:
            if kind == "compact_boundary" and logged[file.session]:
                logged[file.session] -= 1
                places[kind][key] = ""
            elif key not in places[kind]:
                places[kind][key] = file.at(line)
    for kind, names in whole_files.items():
        places[kind] = {name: name for name in sorted(names)}
    warnings = []
    for kind, (noun, plural, meaning) in _WORDING.items():
        if found := [place for place in places[kind].values() if place]:
            warnings.append(
                f"{counted(len(found), noun, plural)} ({'first at ' * (len(found) > 1)}{found[0]}). {meaning}"
            )
    return warnings
