"""`power`: how many tasks a study needs."""

from argparse import Namespace

from ae_cli import exits
from ae_cli.console.output import refuse, show, working
from ae_cli.inputs import given_fields
from ae_frontier.planning.power import Design, study_sizes
from ae_kernel import EvidenceError
from ae_render.frontier.power_report import render_power_markdown
from ae_render.primitives.escaping import json_text


def run(args: Namespace) -> int:
    """Print the sizes."""
    design = Design(**given_fields(args, Design))
    if design.rule is None:
        raise exits.UsageError("error: give a tolerance: --max-breakage-rate, --max-net-loss-rate or both.")
    try:
        with working("Scanning sizes"):
            sizes = study_sizes(design)
    except EvidenceError as error:
        refuse(error.problems, args.format)
        return exits.INCOMPLETE
    show(json_text(sizes) if args.format == "json" else render_power_markdown(sizes), markdown=args.format != "json")
    return 0
