"""From a Design to a Report of measured figures. Imports `backends`, `estimate` and all that they may.

A flow is a module that fits `flow.Flow`: it prepares a Plan, `runner.py` runs it, and the flow parses what
the tools left. `reports/` reads the outside tools' files, and `staging.py` and `benches.py` bring the user's
own into a run. `native.py` is no flow: it builds a design as a function of this process.
"""
