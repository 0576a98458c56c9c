"""The open flow's operators: each is a circuit of small steps, cut into stages under the clock.

`table.py` gives an operation its operator, and `cores.py` has Vitis's figures. Imports `ir`, `errors` and
`hardware.parts`, and nothing of the scheduler.
"""

from hlsfuse.hardware.operators.cores import CELL_SOURCE, PLAIN, Operand, Style
from hlsfuse.hardware.operators.table import Operator, OperatorTable, operator

__all__ = ["CELL_SOURCE", "PLAIN", "Operand", "Operator", "OperatorTable", "Style", "operator"]
