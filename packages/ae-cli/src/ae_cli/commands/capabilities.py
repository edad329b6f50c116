"""`capabilities`: what this build reads, checks and writes."""

from argparse import Namespace

from ae_adapters.sources import SOURCES
from ae_cli.console.output import show
from ae_kernel.contracts.contract import contract_of
from ae_render.primitives.escaping import json_text
from ae_render.primitives.markdown import document, section, table
from ae_render.renderers import RENDERERS


def run(args: Namespace) -> int:
    """List the sources, the checks in force and the renderers."""
    contract = contract_of(args.checks)
    if args.format == "json":
        listing = {"sources": list(SOURCES), "checks": contract.checks, "renderers": list(RENDERERS)}
        show(json_text(listing | {"decision_contract_digest": contract.digest}))
        return 0
    checks = [(f"{c.id}@{c.version}", c.mode, ", ".join(c.covers), c.failure_route or "") for c in contract.checks]
    text = document(
        "# Capabilities",
        section("Sources", table(("Source", "Reads"), SOURCES.items(), "ll")),
        section(
            "Checks",
            table(("Check", "Mode", "Covers", "On failure"), checks, "llll"),
            f"Contract digest: {contract.digest}",
        ),
        section("Renderers", table(("Renderer", "Writes"), RENDERERS.items(), "ll")),
    )
    show(text, markdown=True)
    return 0
