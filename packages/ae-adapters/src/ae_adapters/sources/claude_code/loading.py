"""Scan all the files of a read, in several processes if it is large."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from ae_adapters.io.files import read_bytes, read_head
from ae_adapters.io.folders import File, given_file, in_batches
from ae_adapters.io.formats.logs import opened
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.progress import Progress
from ae_adapters.io.workers import shared_map, worth_sharing
from ae_adapters.sources.claude_code import layout, lines
from ae_adapters.sources.claude_code.attributes import PLACED, noting_places, noting_prompts
from ae_adapters.sources.claude_code.recognition import recognises
from ae_adapters.sources.claude_code.records import Handover, decoded
from ae_adapters.sources.claude_code.scan import Keep, Scan
from ae_adapters.sources.claude_code.transcript import Transcript
from ae_kernel import EvidenceError
from ae_kernel.errors import Gather
from ae_kernel.phrases import printable

_BATCH_BYTES = 4 * 1024**2
_SHARE_FROM_BYTES = 24 * 1024**2
_HEAD_BYTES = 1024**2
_FIX = "Give a session's .jsonl file or a folder under ~/.claude/projects, or name another source with --from."
_unpack = msgspec.msgpack.Decoder(list[Transcript | None]).decode


class Loader:
    """Reads each file once, however many of the given paths lead to it."""

    def __init__(self, options: ReadOptions, keep: Keep, progress: Progress) -> None:
        self._options = options
        self._keep = keep
        self._progress = progress
        self._scanned: dict[Path, Transcript | None] = {}
        self._done = self._total = 0
        self.without_transcripts: list[str] = []
        """The given folders and empty files that held none."""
        self.passed_over: dict[str, list[str]] = {"spans": [], "foreign": [], "record": []}
        """The files that are no transcripts and may hold spend, by their kind of doubt."""

    def load(self, paths: Sequence[Path]) -> list[Transcript]:
        """The transcripts under these paths, with their subagents. Raises `EvidenceError` if there is none."""
        listed = {path: _files_at(path) for path in sorted(paths)}
        found = {path: [file for file in listed[path] if file.given or layout.is_json(file)] for path in listed}
        self._scan(file for files in found.values() for file in files)
        neighbours = layout.Neighbours(self._options)
        subagents: list[File] = []
        for path, files in found.items():
            if not any(self._scanned[file.path] for file in files):
                self.without_transcripts.append(printable(path.name or "."))
                if any(file.given and file.size for file in files):
                    raise _no_transcript(path.name)
            elif files[0].given and (session := self._scanned[files[0].path]) and _is_session(session):
                subagents += neighbours.of(files[0], session)
                self.passed_over["record"] += layout.call_records(files[0], session)
        if len(self.without_transcripts) == len(found):  # a shell's wildcard may match a few empty ones
            raise _no_transcript(", ".join(self.without_transcripts[:3]))
        self._scan(subagents)
        for file in (file for files in listed.values() for file in files if not self._scanned.get(file.path)):
            if doubt := _doubt_about(file):
                self.passed_over[doubt].append(file.name)
        return list(filter(None, self._scanned.values()))

    def with_paths(self, transcripts: list[Transcript]) -> list[tuple[Path, Transcript]]:
        """These loaded transcripts, each with its file."""
        wanted = set(map(id, transcripts))
        return [(path, file) for path, file in self._scanned.items() if file and id(file) in wanted]

    def _scan(self, files: Iterable[File]) -> None:
        new = list({file.path: file for file in files if file.path not in self._scanned}.values())
        size = sum(file.size for file in new)
        self._total += size
        batches = list(in_batches(new, _BATCH_BYTES))
        processes = self._options.processes if worth_sharing(size, _SHARE_FROM_BYTES) else 1
        results = shared_map(_Scanner(self._options, self._keep).packed, batches, processes)
        for batch, packed in zip(batches, results, strict=True):
            self._scanned.update(zip((file.path for file in batch), _unpack(packed), strict=True))
            self._done += sum(file.size for file in batch)
            self._progress(self._done, self._total)


class _Scanner:
    """Turns files into transcripts. It holds only what a worker needs, so that it can be sent to one."""

    def __init__(self, options: ReadOptions, keep: Keep) -> None:
        self._options = options
        self._keep = keep

    def packed(self, batch: list[File]) -> bytes:
        """MessagePack crosses between processes many times faster than a pickle of structs."""
        return msgspec.msgpack.encode([self._transcript(file) for file in batch])

    def _transcript(self, file: File) -> Transcript | None:
        with opened(file.path, file.name, self._options) as stream:
            head = stream.read(4096)
            is_ours = recognises(head) or recognises(head + stream.read(_HEAD_BYTES))
            if not is_ours and not file.given:
                return None
            stream.seek(0)
            transcript = Transcript(file.name, layout.stem(file.name.rpartition("/")[2]))
            transcript.position = "record" if lines.is_document(head) else "line"
            folder = layout.session_folder(file.path)
            transcript.is_subagent = folder is not None
            scan = Scan(transcript, self._keep, joins_follow_ups=self._options.task_unit == "request")
            is_placed = not PLACED.isdisjoint(self._options.attributes)
            records = lines.records(stream, head, file.name, is_placed)
            if is_placed:
                records = noting_places(records, transcript)
            if "prompt" in self._options.attributes:
                records = noting_prompts(records, transcript)
            scan.feed(records)
        if transcript.is_subagent:
            self._identify(transcript, file, folder)
        return transcript if is_ours or transcript.calls else None

    def _identify(self, subagent: Transcript, file: File, folder: str | None) -> None:
        subagent.session = next(reversed(subagent.recorded_sessions), folder or subagent.session)
        subagent.recorded_sessions = [subagent.session, *filter(None, [folder])]
        if file.path.name.startswith("agent-"):
            subagent.agent, subagent.workflow, *_ = *layout.ids_in_path(file.path), ""
        meta = file.path.with_name(f"{layout.stem(file.path.name)}.meta.json")
        if meta.is_file():
            text = read_bytes(meta, self._options.max_input_bytes)
            handover = decoded(text, Handover, Handover())
            subagent.delegated_by, subagent.agent_type = handover.tool_use_id or "", handover.agent_type or ""


def _is_session(transcript: Transcript) -> bool:
    return not (transcript.is_subagent or transcript.is_run)


def _doubt_about(file: File) -> str | None:
    """Claude Code keeps notes and indexes beside its transcripts, so not every other file is worth a warning."""
    from ae_adapters.sources.otel import signatures

    head = Gather()(read_head, file.path) or b""
    if signatures.recognises(head):
        return "spans"
    if file.path.name.startswith(layout.CALL_RECORD):
        return "record"
    return "foreign" if head.strip() and ".jsonl" in file.path.name.lower() else None


def _no_transcript(name: str) -> EvidenceError:
    return EvidenceError(code="nothing-to-read", where=name, problem="holds no Claude Code transcript", fix=_FIX)


def _files_at(path: Path) -> list[File]:
    if path.is_dir():
        return list(layout.files_in(path.resolve()))
    return [given_file(path.parent.resolve() / path.name)]
