"""Readers for the reports of Vitis HLS, Vivado HLS and Bambu.

Each reader turns one file into a Report of what that file says. `files.py` tells the kinds apart by their
content, and `folders.py` combines the files of one run. Of `flows`, it imports only `report.py`.
"""

from hlsfuse.flows.reports.folders import read_reports

__all__ = ["read_reports"]
