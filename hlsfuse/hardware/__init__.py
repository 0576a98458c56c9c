"""Parts, operators, memories and the static scheduler. Imports `ir` and `errors`; knows nothing of fusion.

`machine.py` leads the way through: `structure.py` makes a tree of control, `lowering.py` a graph of each of
its blocks, `modulo.py` their schedules, and `sharing.py` and `fifos.py` what they share. `predict.py` reads
cycles and area from the result. `offchip.py` stands apart, and says what crosses the AXI buses.
"""
