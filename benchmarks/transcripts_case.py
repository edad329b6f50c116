"""`usage` on Claude Code transcripts, beside a typed read, and beside ccusage if the variable CCUSAGE names it."""

import os
from collections.abc import Iterator
from pathlib import Path

from measure import Figure, against, command, cpu_ratio, python
from transcripts import write_projects

_TYPED_READ = """
import pathlib, sys, msgspec
class Usage(msgspec.Struct):
    input_tokens: int
    output_tokens: int
    cache_read_input_tokens: int
    cache_creation_input_tokens: int
class Message(msgspec.Struct):
    id: str | None = None
    model: str | None = None
    usage: Usage | None = None
class Record(msgspec.Struct):
    message: Message
decode = msgspec.json.Decoder(Record).decode_lines
for path in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    decode(path.read_bytes())
"""


def transcripts(folder: Path) -> Iterator[Figure]:
    """200 MB of transcripts at list prices. The typed read skips content, and neither merges nor adds up anything."""
    projects = write_projects(folder / "projects", 200)
    ours = command("usage", projects, "--format", "json")
    yield from against("beside a typed read", ours, python(_TYPED_READ, projects))
    yield cpu_ratio("--by day beside plain usage", [*ours, "--by", "day"], ours, target=1.1)
    init = [
        "sh",
        "-c",
        'rm -rf "$0" && exec "$@" 2>/dev/null',
        str(folder / "out"),
        *command("init", projects, "--out", folder / "out"),
    ]
    yield from against("init beside usage", init, ours, time_target=1.5)
    if ccusage := os.environ.get("CCUSAGE"):
        theirs = ["env", f"CLAUDE_CONFIG_DIR={folder}", ccusage, "claude", "daily", "--offline", "--json"]
        yield from against("beside ccusage", ours, theirs, time_target=0.95, memory_target=1.2)
        yield from against("after 5% changed", ours, theirs, 0.35, changed=sorted(projects.rglob("*.jsonl"))[::20])
