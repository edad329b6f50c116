"""What a file means that no source reads: it may hold spend, it should have been an export, or it is something else."""

import os
import re
from pathlib import Path

from ae_adapters.io.files import GZIP, ZIP, ZSTD, opening_text, read_bytes
from ae_adapters.io.folders import File
from ae_adapters.io.parquet_files import MAGIC, head_or_columns
from ae_adapters.reading.defects import FAILED_EXPORT, OTHER_FILE, UNREAD_EXPORT
from ae_adapters.reading.notes import Note
from ae_kernel.errors import Gather

_NO_RECORDS = re.compile(
    r"(?i)(?:readme|licen[cs]e|makefile|dockerfile|requirements)\b[^.]*(?:\.txt)?$"
    r"|.*\.(?:ipynb|html?|pdf|docx?|pptx?|rst|png|jpe?g|gif|svg|ya?ml|toml|ini|cfg|lock"
    r"|sql|jq|ps1|bat|cmd|bash|zsh|[cm]js|r|rb|go|java|cs|pyc)$"
)
"""Documents, pictures, settings and programs. They speak of costs, and list no calls."""
_OURS = re.compile(
    r'\A# (?:Decision|Usage|Status|Plan)\b|"renderer": ?"renderer\.|"source": ?"source\.[\w-]+@|name="agent-economics"'
    r'|\A\{"task_id": ?"[^"]*", ?"request"'  # content
    r"|\A[^\n{]*\bknown_cost_usd\b"  # a copy of the outcomes, or usage as CSV
)
_SETTINGS = re.compile(r'"(?:\w+_per_million_usd|cost_per_attempt_usd|human_hourly_cost_usd)"')
_CALLS = re.compile(r'"(?:event_id|(?:output|completion)_tokens)"')
"""A bundle, or a gateway's log, has rates beside these."""
_PACKED = (ZIP, GZIP, ZSTD, MAGIC, b"BZh", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!", b"\x04\x22\x4d\x18")
_WORD = r"(?:tokens|token_?count|usage|costs?|spend)"
_SPEND_IN_RECORDS = re.compile(
    rf"(?i:(?<=\w)[_.]{_WORD}|{_WORD}(?:[_.][a-z]|\w*[\\\"']*\s*[:=])|\d tokens|\"input[\\\"]+:\s*\d)"
    r"|[a-z](?:Tokens|TokenCount|Usage|Cost|Spend)"
)
"""As a key or as part of a name. In a sentence, such as a customer's about the cost of shipping, it tells nothing."""
_SPEND_IN_HEADER = re.compile(rf"(?im)(?:^|[,;\t|])(?:[^\s,;|]* ){{0,3}}[^\s,;|]*{_WORD}")
_OUTCOME_COLUMN = re.compile(r"(?i)remediation[_ ]?cost")
_TITLE_LINES = 20
_DATA_SUFFIX = re.compile(
    r"(?i)\.(?:(?P<json>jsonl?|ndjson)|(?P<table>[ct]sv)|(?P<book>xlsx)|parquet|eval|pb|binpb)(?:\.gz|\.zst)?$"
)
_DATED = re.compile(r"\d{4}[-/]\d\d[-/]\d\d")
_NO_ANSWER = re.compile(r'\s*(?:<|version https://git-lfs|\{\s*"(?:error|message|detail|status)\w*"\s*:[^\[]*\Z)')
"""What a server or Git leaves in place of a download."""
_WHOLE_HEAD = 1 << 20


def note_of_unread(file: File) -> Note:
    """For a file that is not empty. Raises `EvidenceError`."""
    if _NO_RECORDS.match(file.path.name):
        return OTHER_FILE.at(file.name)
    from ae_adapters.io.formats.workbook import table_heads

    start = head_or_columns(file.path)
    head = b"\n".join(table_heads(file.path, start)) or start
    text = opening_text(head)
    if _OURS.search(text[:4096]) or (_SETTINGS.search(text) and not _CALLS.search(text)):
        return OTHER_FILE.at(file.name)
    if head.startswith(_PACKED) or head.startswith(b"ustar", 257) or _speaks_of_spend(text):
        return UNREAD_EXPORT.at(file.name)
    return (FAILED_EXPORT if _has_failed(file, head, text) else OTHER_FILE).at(file.name)


def notes_of_failed(files: list[File]) -> list[Note]:
    """Of files that no reader takes, only those that should have been exports. Raises `EvidenceError`."""
    notes = [note_of_unread(file) for file in files if file.size]
    empty = notes_of_empty([file for file in files if not file.size], among_session_logs=False)
    return [note for note in (*notes, *empty) if note.kind == FAILED_EXPORT]


def notes_of_empty(files: list[File], among_session_logs: bool) -> list[Note]:
    """A failed download is empty. So is a period without traffic, and the log of a session that never began."""
    return [
        FAILED_EXPORT.at(file.name)
        for file in files
        if _DATA_SUFFIX.search(file.path.name)
        and not _DATED.search(file.below)
        and not (among_session_logs and file.path.suffix == ".jsonl")
        and not _takes_our_output(file.path)
    ]


def _speaks_of_spend(text: str) -> bool:
    text = _OUTCOME_COLUMN.sub("", text)
    lines = text.split("\n", _TITLE_LINES)[:_TITLE_LINES]
    headers = [lines[0], *(line for line in lines if not any(map(str.isdigit, line)))]
    return bool(_SPEND_IN_RECORDS.search(text)) or any(_SPEND_IN_HEADER.search(line[:4096]) for line in headers)


def _has_failed(file: File, head: bytes, text: str) -> bool:
    """Whether it is named like an export, and holds an error, zeros, or too little to be recognised."""
    if not head:
        return not _unpacks_to_nothing(file)
    suffix = _DATA_SUFFIX.search(file.path.name)
    if suffix is None or suffix["book"] or (head.isspace() and _DATED.search(file.below)):
        return False
    if not text.strip() or _NO_ANSWER.match(text):
        return True
    if suffix["json"]:
        return len(head) < _WHOLE_HEAD and file.size < _WHOLE_HEAD and not text.rstrip().endswith(("}", "]"))
    return suffix["table"] is not None and "\n" not in text and "\r" not in text


def _unpacks_to_nothing(file: File) -> bool:
    """A compressed file shows no start if it is damaged, or if it holds nothing."""
    return file.size < _WHOLE_HEAD and Gather()(read_bytes, file.path, _WHOLE_HEAD) == b""


def _takes_our_output(path: Path) -> bool:
    """A shell makes the file for `> report.json` before the command starts."""
    try:
        return os.path.samestat(path.stat(), os.fstat(1))
    except OSError:
        return False
