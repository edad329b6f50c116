"""`capabilities`: what this build reads, checks and writes."""

from ae_adapters.catalog import SOURCES
from ae_kernel.builtin.defaults import chosen_checks
from ae_kernel.contracts.contract import Contract, contract_of
from ae_kernel.phrases import counted
from ae_render.primitives.markdown import document, section, table
from ae_render.renderers import RENDERERS
from agent_economics.inputs.evidence import Checks
from agent_economics.options import command
from agent_economics.results import PlainResult, Result


class Capabilities(PlainResult):
    """The sources, the checks in force and the renderers."""

    def __init__(self, contract: Contract) -> None:
        self._contract = contract
        self._sources = {name: reads for source in SOURCES for name, reads in source.described.items()}

    def _data(self) -> object:
        return {
            "sources": list(self._sources),
            "checks": self._contract.checks,
            "renderers": [renderer.id for renderer in RENDERERS],
            "decision_contract_digest": self._contract.digest,
        }

    def _markdown(self) -> str:
        checks = [
            (f"{check.id}@{check.version}", check.mode, ", ".join(check.covers), check.failure_route or "")
            for check in self._contract.checks
        ]
        check_table = table(("Check", "Mode", "Covers", "On failure"), checks, "llll")
        renderers = [(renderer.id, renderer.description) for renderer in RENDERERS]
        return document(
            "# Capabilities",
            section("Sources", table(("Source", "Reads"), self._sources.items(), "ll")),
            section("Checks", check_table, f"Contract digest: {self._contract.digest}"),
            section("Renderers", table(("Renderer", "Writes"), renderers, "ll")),
        )

    def _summary(self) -> str:
        return f"{counted(len(self._sources), 'source')}, {counted(len(self._contract.checks), 'check')}"


@command()
def capabilities(*, checks: Checks = None) -> Result:
    """List the sources, checks and renderers of this build. Raises `ContractError` if a check is badly declared."""
    return Capabilities(contract_of(chosen_checks(checks, None)))
