"""A Design in, text out. Imports `ir` and `hardware`, knows nothing of fusion, and runs no tool.

`cpp/`, `bambu.py`, `mlir/` and `verilog/` each write one kind of text. The files beside them are what several
need: names, the outline of a body, the ranges of its indices, decimals and templates.
"""
