"""Claude Code transcripts, their subagent files and the JSON output of `claude -p`."""

from ae_adapters.reading.export_file import ExportFile
from ae_adapters.reading.tasks import Request, Source
from ae_adapters.sources.claude_code import layout
from ae_adapters.sources.claude_code.assembly import assemble, links_of
from ae_adapters.sources.claude_code.attributes import PLACED, noting_places, noting_prompts
from ae_adapters.sources.claude_code.fields import PlacedRecord, Record, records_of
from ae_adapters.sources.claude_code.scan import Scan
from ae_adapters.sources.claude_code.transcript import Transcript


def _scan(export: ExportFile, request: Request) -> list[Transcript]:
    transcript = layout.transcript_at(export.file)
    named = request.options.attributes
    is_placed = not PLACED.isdisjoint(named)
    records = records_of(export, PlacedRecord if is_placed else Record)
    if is_placed:
        records = noting_places(records, transcript)
    if "prompt" in named:
        records = noting_prompts(records, transcript)
    Scan(transcript, request).feed(records)
    transcript.position = export.position
    layout.add_surroundings(transcript, export, request.options)
    return [transcript]


SOURCE = Source(
    piece=Transcript,
    scan=_scan,
    fragments=lambda transcript, _: [(transcript, links_of(transcript))],
    assemble=assemble,
    companions=layout.subagent_files,
)
