"""The checks that a command runs."""

from collections.abc import Iterable

from ae_kernel import CheckSpec

Checks = Iterable[CheckSpec] | None


def checks_of(given: Checks) -> tuple[CheckSpec, ...] | None:
    """The caller's checks, to be read more than once. `None` leaves the choice to the policy."""
    return None if given is None else tuple(given)
