"""The paired comparison of agent configurations: the cheapest one within a declared harm tolerance.

The names in `__all__` are the public interface. The modules serve the sibling packages and may change.
"""

from ae_frontier.case import FrontierCase, FrontierDecision
from ae_frontier.deciding.study import run_frontier

__all__ = ["FrontierCase", "FrontierDecision", "run_frontier"]
