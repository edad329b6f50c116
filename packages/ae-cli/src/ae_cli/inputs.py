"""From parsed flags to evidence."""

import os
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec import Struct

from ae_adapters import ReadOptions
from ae_adapters.bundles.loading import FILE_NAMES, SETTINGS, TRACE_NAMES, EvidenceFiles, load_evidence, locate
from ae_adapters.system.workers import usable_processes
from ae_cli.exits import UsageError
from ae_kernel import EvidenceBundle, EvidenceError

PARTS = ("traces", *FILE_NAMES)
EXPORTS = ("trace export", "bundle", "evidence folder")
EVIDENCE = ("bundle", "evidence folder", "trace export")
RESULTS = ("results", "outcomes")  # a table that lacks its cost column looks like outcomes


def given_fields(args: Namespace, kind: type[Struct]) -> dict[str, Any]:
    """The flags that were given and are named as the fields of `kind`."""
    return {name: getattr(args, name) for name in kind.__struct_fields__ if getattr(args, name, None) is not None}


def read_options(args: Namespace) -> ReadOptions:
    """The reading flags that this command has."""
    given = given_fields(args, ReadOptions)
    given |= {name: tuple(value) for name, value in given.items() if isinstance(value, list)}
    return ReadOptions(**given, processes=usable_processes())


def input_paths(args: Namespace) -> list[Path]:
    """Every file that is or could be read as evidence. Raises `UsageError` if none or two are named."""
    if args.path and args.bundle:
        raise UsageError("error: give the evidence once, as INPUT or as --bundle.")
    if not (args.path or args.bundle or args.traces):
        raise UsageError("error: name the evidence: a folder, a bundle, or --traces with the other four files.")
    named = [path for path in (args.path, args.bundle, *(getattr(args, part) for part in PARTS)) if path]
    names = (*TRACE_NAMES, *FILE_NAMES.values())
    if args.path and not args.traces and not any(map(os.path.exists, (args.path / name for name in TRACE_NAMES))):
        names += ("bundle.json",)
    return named + [args.path / name for name in names if args.path]


def evidence_files(args: Namespace) -> EvidenceFiles:
    """The files that the flags name."""
    return locate(args.path or args.bundle, **{part: getattr(args, part) for part in PARTS})


def load_bundle(args: Namespace) -> EvidenceBundle:
    """The evidence that the flags name, with their assumptions."""
    with expecting(args, [args.traces or args.path or args.bundle], EVIDENCE):
        bundle = load_evidence(evidence_files(args), read_options(args))
    return bundle.assuming(**dict(args.assume)) if args.assume else bundle


@contextmanager
def expecting(args: Namespace, paths: Iterable[Path], takes: Sequence[str]) -> Iterator[None]:
    """If the block refuses, and a path or a settings file is of another kind, raises `EvidenceError` for that alone."""
    try:
        yield
    except EvidenceError as error:
        from agent_economics.inputs.wrong_kind import misplaced

        settings = {part: getattr(args, part, None) for part in SETTINGS}
        found = [misplaced(path, takes) for path in paths]
        found += [misplaced(path, [part]) for part, path in settings.items() if path]
        raise EvidenceError(list(filter(None, found)) or error.problems) from None
