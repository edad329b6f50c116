"""`evaluate`: one decision."""

from argparse import Namespace

from msgspec.structs import replace

import ae_render
from ae_adapters.system.workers import meanwhile, usable_processes
from ae_cli import exits
from ae_cli.console.output import announce, complain_of, deliver, protect, warn, working
from ae_cli.inputs import input_paths, load_bundle
from ae_kernel import AssuranceCase, ContractError, Decision, EvidenceBundle, EvidenceError
from ae_kernel.engine import judged, refused
from agent_economics import pins

_SHARE_FROM_EVENTS = 50_000  # fewer are hashed sooner than a process starts
_FORMATS = {".json": "json", ".xml": "junit", ".md": "markdown"}


def run(args: Namespace) -> int:
    """Write the report. Bad input gets one too, so that an older green one never stays."""
    protect(input_paths(args), args.output)
    case = decide(args, args.explain)
    if unmet := (
        *pins.unmet("contract", args.expect_contract, case.decision_contract_digest),
        *pins.unmet("evidence", args.expect_evidence, case.evidence_digest),
    ):
        case = replace(case, decision=Decision.INCOMPLETE, problems=(*unmet, *case.problems), explanation=None)
    args.held = args, case  # a cycle, so that the process can end without freeing millions of records one by one
    complain_of(case.problems)
    deliver(getattr(ae_render, f"render_{args.format}")(case), args.output, markdown=args.format == "markdown")
    if args.output and args.output.is_file() and not str(args.output).startswith("/dev/"):
        announce([args.output], f"{case.decision}: wrote {args.output}")
        if (named := _FORMATS.get(args.output.suffix.lower(), args.format)) != args.format:
            warn(f"{args.output.name} holds {args.format}, despite its name. For {named}, pass --format {named}.")
    return exits.BY_DECISION[case.decision] if args.ci or case.decision is Decision.INCOMPLETE else 0


def decide(args: Namespace, explain: bool) -> AssuranceCase:
    """The case for the evidence that the flags name; an INCOMPLETE one if it cannot be used."""
    try:
        with working("Evaluating"):
            case = _evaluated(load_bundle(args), args)
            if explain:
                from ae_kernel.explaining.explain import explained

                return explained(case, args.checks)
            return case
    except (EvidenceError, ContractError) as error:
        return refused(error, args.checks)


def _evaluated(bundle: EvidenceBundle, args: Namespace) -> AssuranceCase:
    processes = usable_processes() if len(bundle.event_rows.rows) >= _SHARE_FROM_EVENTS else 1
    with meanwhile(lambda: bundle.digest, processes) as digest:
        return replace(judged(bundle, args.checks), evidence_digest=digest())
