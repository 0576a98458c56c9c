"""The open flow: our own Verilog, simulated with CXXRTL for cycles and synthesised with Yosys for cells.

Imports what `flows` may, and of the other flows only `csim`.
"""

from hlsfuse.flows.open.flow import prepare, tool_version
from hlsfuse.flows.open.results import parse

__all__ = ["parse", "prepare", "tool_version"]
