"""The notes that any source can give rise to. One fault has one outcome, whichever program wrote the file."""

from ae_adapters.reading.notes import Fate, Kind

CUT_RECORD = Kind(
    code="cut-record",
    fate=Fate.DOUBT,
    noun="record that is cut off",
    plural="records that are cut off",
    meaning="the spend from there on is missing",
    fix="Let the session or the export finish, and read it again.",
)
DAMAGED_RECORD = Kind(
    code="damaged-record",
    fate=Fate.DOUBT,
    noun="record that cannot be read",
    plural="records that cannot be read",
    meaning="any spend that stands there is missing",
    fix="Export it again, and give that file without saving it from another program.",
)
MISSING_PAGE = Kind(
    code="missing-page",
    fate=Fate.DOUBT,
    noun="listing that lacks a page",
    plural="listings that lack a page",
    meaning="the spend or the scores on it are missing",
    fix="Export every page, and give them all together.",
)
UNREAD_TIME = Kind(
    code="unread-time",
    fate=Fate.HARMLESS,
    noun="time that cannot be read",
    plural="times that cannot be read",
    meaning="such a step has no time, and lies in no period",
    fix="Write times as 2026-07-14T10:00:00Z.",
)
UNREAD_EXPORT = Kind(
    code="unread-export",
    fate=Fate.DOUBT,
    doubt="unread-file",
    noun="file that may hold spend",
    plural="files that may hold spend",
    meaning="no source reads that format, so nothing in it is counted",
    fix="Export its calls in a format that capabilities lists. If it holds none, move it away or name the exports alone.",
)
FAILED_EXPORT = Kind(
    code="failed-export",
    fate=Fate.DOUBT,
    noun="file that is empty or broken",
    plural="files that are empty or broken",
    meaning="an export or a download may have failed, and its spend is then missing",
    fix="Export it again. If it is no export, move it away or name the exports alone.",
)
OTHER_SOURCE = Kind(
    code="other-source",
    fate=Fate.DOUBT,
    doubt="unread-file",
    noun="export that --from leaves out",
    plural="exports that --from leaves out",
    meaning="nothing in it is counted",
    fix="Leave --from out to read every source, or name the exports alone.",
)
OTHER_FILE = Kind(
    code="other-file",
    fate=Fate.HARMLESS,
    noun="file of another kind",
    plural="files of another kind",
    meaning="no source reads it, and it shows no sign of calls",
)
UNFIT_UNIT = Kind(
    code="unfit-unit",
    fate=Fate.DOUBT,
    doubt="split-tasks",
    noun="source that --task-unit does not fit",
    plural="sources that --task-unit does not fit",
    meaning="it keeps its default unit, so one piece of work may count as several tasks",
    fix="Choose a unit that every source has, or read each source by itself.",
)
SHARED_CALL = Kind(
    code="shared-call",
    fate=Fate.HARMLESS,
    noun="model call that two sources hold",
    plural="model calls that two sources hold",
    meaning="the response ID shows that, so each counts once",
)
ALIKE_CALL = Kind(
    code="alike-call",
    fate=Fate.DOUBT,
    doubt="split-tasks",
    noun="model call that looks like one of another source",
    plural="model calls that look like those of another source",
    meaning="model, tokens and time agree and no response ID matches, so the same work may count and earn twice",
    fix="If both sources record the same traffic, give only one.",
)
STRAY_SCORE = Kind(
    code="stray-score",
    fate=Fate.DOUBT,
    noun="failing score that fits no task",
    plural="failing scores that fit no task",
    meaning="the export may lack the runs that failed",
    fix="Export the traces and the scores of the same period.",
)
STRAY_PASS = Kind(
    code="stray-pass",
    fate=Fate.HARMLESS,
    noun="passing score that fits no task",
    plural="passing scores that fit no task",
    meaning="such a run is not in the export, and is not decided",
)
MIXED_SCORES = Kind(
    code="mixed-scores",
    fate=Fate.HARMLESS,
    noun="task that both passes and fails",
    plural="tasks that both pass and fail",
    meaning="that counts as a failure",
)
