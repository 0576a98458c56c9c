"""The generated test bench: `testbench.py` fills its templates, and the rest are its parts.

Imports the rest of `cpp`, but for `files.py`.
"""
