"""The flows whose tools the user installs: Vitis HLS, Vivado HLS and Bambu.

Each writes a project with a `run.sh` that finds its tool wherever it runs: here, in a cluster's job, or by
hand on another machine. Imports what `flows` may, and `flows.open`, whose Yosys counts Bambu's cells.
"""
