"""Reports: pure functions from a case to text.

The names in `__all__` are the public interface. The modules serve the sibling packages and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "render_frontier_json",
    "render_frontier_markdown",
    "render_frontier_svg",
    "render_json",
    "render_junit",
    "render_markdown",
]

if TYPE_CHECKING:
    from ae_render.decision.json_report import render_json
    from ae_render.decision.junit import render_junit
    from ae_render.decision.outline import render_markdown
    from ae_render.frontier.json_report import render_frontier_json
    from ae_render.frontier.outline import render_frontier_markdown
    from ae_render.frontier.svg_report import render_frontier_svg
else:
    _MODULES = {
        "render_frontier_json": "ae_render.frontier.json_report",
        "render_frontier_markdown": "ae_render.frontier.outline",
        "render_frontier_svg": "ae_render.frontier.svg_report",
        "render_json": "ae_render.decision.json_report",
        "render_junit": "ae_render.decision.junit",
        "render_markdown": "ae_render.decision.outline",
    }

    def __getattr__(name: str) -> object:
        """Renderers load on first use, so that a command loads only the one that it needs."""
        if name not in __all__:
            raise AttributeError(f"module 'ae_render' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)
