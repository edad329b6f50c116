"""Libraries that are installed only on request."""

from importlib.util import find_spec

from ae_kernel import EvidenceError


def require(library: str, extra: str | None, purpose: str) -> None:
    """Raises `EvidenceError`, with the command that installs it, if the library is absent.

    `extra` is `None` for a library that the command always has, and that only the small packages lack.
    """
    if find_spec(library.replace("-", "_")) is None:
        fix = f"Run pip install {library}."
        if extra:
            fix += f' For the command as a tool, run uv tool install ".[{extra}]" in a clone.'
        raise EvidenceError(
            code="missing-extra", where=purpose, problem=f"needs {library}, which is not installed", fix=fix
        )
