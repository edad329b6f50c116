"""The checks that a command runs."""

from collections.abc import Iterable

from ae_kernel import CheckSpec, default_checks

Checks = Iterable[CheckSpec] | None


def checks_of(given: Checks) -> tuple[CheckSpec, ...]:
    """The caller's checks, or the default ones."""
    return default_checks() if given is None else tuple(given)
