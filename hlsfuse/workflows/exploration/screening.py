"""Proves and estimates points in one process, which reads each workload's kernel once."""

from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

from hlsfuse.errors import InputError
from hlsfuse.flows.flow import Tool, digest, find_flow
from hlsfuse.ir.steps import Design, Kernel
from hlsfuse.workflows.designs import cause_of, facts_of
from hlsfuse.workflows.exploration.journal import Screened
from hlsfuse.workflows.recipe import Recipe
from hlsfuse.workflows.store import ESTIMATE


class Screener:
    def __init__(self, estimator: Tool | None) -> None:
        self._estimator = find_flow(ESTIMATE, estimator) if estimator else None
        self._kernels: dict[str, Kernel] = {}
        self._seen: dict[str, Screened] = {}

    def design(self, recipe: Recipe) -> Design:
        if (workload := repr((recipe.params, recipe.c.defines))) not in self._kernels:
            self._kernels[workload] = recipe.read()
        return recipe.design(self._kernels[workload])

    def screen(self, recipe: Recipe) -> tuple[Screened, Design | None]:
        try:
            design = self.design(recipe)
        except InputError as error:
            return refused(error), None
        except Exception as error:
            return Screened(error=cause_of(error)), None
        try:
            identity = digest(repr((_essence(design.program), recipe.target)))
            if twin := self._seen.get(identity):
                estimate = twin.report
            else:
                estimate = self._estimator.prepare(design, recipe.target).known if self._estimator else None
            screened = Screened(proved=True, design=identity, report=estimate, **dict(facts_of(design)))
        except Exception as error:
            return Screened(proved=True, error=cause_of(error)), None
        self._seen[identity] = screened
        return screened, design


def refused(error: InputError) -> Screened:
    """A place in the kernel is kept. The config's own has no line."""
    has_line = error.position and error.position.line
    return Screened(illegal=True, error=f"{error.position}: {error.cause}" if has_line else error.cause)


def _essence(node: Any) -> object:
    """The tree without its places in the source, and with a text that is the same in every process."""
    if isinstance(node, tuple):
        return tuple(map(_essence, node))
    if isinstance(node, frozenset):
        return sorted(repr(_essence(item)) for item in node)
    kind: type = type(node)
    if (names := _compared(kind)) is None:
        return node
    return kind.__name__, *(_essence(getattr(node, name)) for name in names)


@cache
def _compared(kind: type) -> list[str] | None:
    return (
        [f.name for f in fields(kind) if f.compare and f.name != "position"] if is_dataclass(kind) else None
    )
