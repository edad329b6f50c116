"""A test for mappers: two routes to the same evidence give the same digest, decision and breaches."""

from collections.abc import Iterable, Iterator, Mapping

import msgspec

from ae_kernel import CheckSpec, EvidenceBundle, evaluate_bundle
from ae_kernel.evidence.records import TaskEvidence
from ae_kernel.phrases import first_lines, quoted


def assert_equivalent(
    actual: EvidenceBundle, expected: EvidenceBundle, checks: Iterable[CheckSpec] | None = None
) -> None:
    """Raise `AssertionError` unless the bundles have the same digest, decision and breaches.

    The message names each task, event and field, or setting, that differs. Provenance may differ. `checks` replace
    the default ones.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    specs = None if checks is None else tuple(checks)
    ours, theirs = evaluate_bundle(actual, specs), evaluate_bundle(expected, specs)
    lines = list(_differences("decision", ours.decision.value, theirs.decision.value))
    if ours.breaches != theirs.breaches:
        lines += [f"breach only in actual: {text}" for text in ours.breaches if text not in theirs.breaches]
        lines += [f"breach only in expected: {text}" for text in theirs.breaches if text not in ours.breaches]
        lines = lines or ["breaches: the same messages, in another order or number"]
    if actual.digest != expected.digest:
        causes = [f"digest: {actual.digest}, expected {expected.digest}"]
        causes += _differences("", _content(actual), _content(expected))
        lines = first_lines(causes) + first_lines(lines)
    if lines:
        raise AssertionError("\n  ".join(["The bundles are not equivalent.", *lines]))


def _content(bundle: EvidenceBundle) -> dict[str, object]:
    """All that the digest covers, under the names that a message gives it."""
    settings = {"rates": bundle.rates, "baseline": bundle.baseline, "policy": bundle.policy}
    identities = {identity.task_id: identity for identity in bundle.task_manifest}
    return settings | {f"task {task.task_id!r}": _task(task, identities.get(task.task_id)) for task in bundle.tasks}


def _task(task: TaskEvidence, identity: object) -> dict[str, object]:
    events = {f"event {event.event_id!r}": event for event in task.events}
    edges = {f"edge {source!r} to {target!r}": True for source, target in task.edges}
    return {"outcome": task.outcome, **({"identity": identity} if identity else {}), **events, **edges}


def _differences(where: str, actual: object, expected: object) -> Iterator[str]:
    ours, theirs = _members(actual), _members(expected)
    if ours is None or theirs is None:
        if _json(actual) != _json(expected):  # as JSON, false is not 0
            yield f"{where}: {_shown(actual)}, expected {_shown(expected)}"
        return
    for key in {**ours, **theirs}:
        place = f"{where}, {key}" if where else key
        if key in ours and key in theirs:
            yield from _differences(place, ours[key], theirs[key])
        else:
            yield f"{place}: only in {'actual' if key in ours else 'expected'}"


def _members(value: object) -> Mapping[str, object] | None:
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.asdict(value)
    return value if isinstance(value, Mapping) else None


def _json(value: object) -> str:
    return msgspec.json.encode(value, enc_hook=dict).decode()


def _shown(value: object) -> str:
    return quoted(value) if isinstance(value, str) else _json(value)
