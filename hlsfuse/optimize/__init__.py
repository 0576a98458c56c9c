"""Chooses a schedule under a budget. Imports `passes` and all below it, `estimate` included.

`search.py` leads. `structures.py` arranges the nests, `survey.py` reads each arrangement into the quick model
of `pipelines.py`, `allocation.py` deals out the budget, and `schedules.py` writes the plan as steps.
"""

from hlsfuse.optimize.search import optimize

__all__ = ["optimize"]
