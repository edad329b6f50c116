"""`convert`: any evidence as one bundle."""

from argparse import Namespace

from ae_adapters import save_bundle
from ae_cli.console.output import announce, protect, warn, working
from ae_cli.inputs import input_paths, load_bundle
from ae_kernel.phrases import counted


def run(args: Namespace) -> int:
    """Write the bundle."""
    protect(input_paths(args), args.out)
    with working("Converting"):
        bundle = load_bundle(args)
        save_bundle(bundle, args.out)
    warn(*bundle.provenance.warnings)
    size = f"{counted(len(bundle.tasks), 'task')}, {counted(len(bundle.events), 'event')}"
    announce([args.out], f"Wrote {args.out}: {size}, evidence digest {bundle.digest}")
    return 0
