"""Verilog-2005 from the static schedule, and its co-simulation against the kernel.

`module.py` makes the text of what `hardware` has scheduled. `cosim.py` and `harness.py` put it under the test
bench of `cpp`, the only other backend that this one imports.
"""

from hlsfuse.backends.verilog.limits import INTERFACES
from hlsfuse.backends.verilog.module import emit_verilog

__all__ = ["INTERFACES", "emit_verilog"]
