"""The generated test bench: `testbench.py` fills its templates, and the rest are its parts."""
