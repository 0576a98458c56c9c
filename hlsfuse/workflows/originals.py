"""The variant `source: original`, which is neither transformed nor proved."""

from collections.abc import Iterator
from dataclasses import replace

from hlsfuse.errors import HlsfuseError, InputError
from hlsfuse.flows import csim
from hlsfuse.flows.flow import OUTSIDE_FLOWS, Plan, Tool
from hlsfuse.flows.originals import Original
from hlsfuse.flows.outside.launcher import find_outside
from hlsfuse.frontends.c import Sources, top_function
from hlsfuse.frontends.c.directives import as_tcl
from hlsfuse.frontends.c.flags import checked
from hlsfuse.ir.program import Interface
from hlsfuse.ir.steps import Design
from hlsfuse.workflows.recipe import Recipe
from hlsfuse.workflows.store import CSIM, EXPLANATION

_NOTHING = (
    "// There is none: hlsfuse cannot call this kernel's own function from a bench that it generates.\n"
)


def read_original(recipe: Recipe) -> Original:
    c = recipe.c
    try:
        unfused = replace(recipe, fuse="none").design()
    except HlsfuseError:
        unfused = None
    directives = as_tcl(c.directives) if c.directives else None
    top = recipe.top or top_function(Sources(recipe.kernel, c))
    wanted = {name: interface for name, (interface, _) in recipe.interfaces.items()}
    warnings = [
        *(
            f"the sources lack the sideband of {name}, so it stays as written"
            for name, i in wanted.items()
            if i.sideband
        ),
        *(f"{name} stays an argument, whereas the other variants fix it" for name in recipe.params),
    ]
    interfaces = dict(_by_argument({name: i for name, i in wanted.items() if not i.sideband}, unfused))
    flags = checked(c.cflags, recipe.position)
    project = replace(recipe, c=replace(c, cflags=flags)).project
    return Original(project, top, directives, interfaces, recipe.contract.control, unfused, tuple(warnings))


def _by_argument(wanted: dict[str, Interface], design: Design | None) -> Iterator[tuple[str, Interface]]:
    """A struct is one argument, whatever its ports. Co-simulation needs the depth behind a pointer."""
    own = design.kernel.prototype if design else None
    for name, interface in wanted.items():
        if not (design and own):
            yield name, interface
            continue
        number, size = own.routes[name].parameter, design.kernel.buffer[name].size // own.routes[name].inner
        depth = interface.depth or (size if interface.mode == "m_axi" else None)
        yield "return" if number is None else own.parameters[number].name, replace(interface, depth=depth)


def published(original: Original, recipe: Recipe) -> dict[str, str]:
    sources = ", ".join(str(file) for file in (recipe.kernel, *recipe.c.more_files))
    lines = [
        f"{original.top}, from {sources}",
        "",
        "These are your own sources" + " and directives" * bool(original.directives) + ", untouched.",
        "Nothing is transformed, so nothing is proved. The tool keeps its own defaults, as in your project.",
        *(f"Note: {warning}." for warning in original.warnings),
    ]
    return {
        "kernel.cpp": recipe.kernel.read_text("utf-8-sig", "replace"),
        "kernel.h": _NOTHING,
        "testbench.cpp": _NOTHING,
        EXPLANATION: "\n".join(lines) + "\n",
    } | original.generated_bench()


def prepare_original(original: Original, recipe: Recipe, flow: str, tool: Tool) -> Plan:
    if flow == CSIM:
        return csim.prepare_original(original)
    if flow not in OUTSIDE_FLOWS:
        cause = f"the {flow} flow cannot build your own sources: it has no C compiler for hardware"
        raise InputError(cause, fix=f"use `source: original` with the flow {', '.join(OUTSIDE_FLOWS)}")
    return find_outside(flow, tool).prepare_original(original, recipe.target)
