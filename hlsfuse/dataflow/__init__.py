"""Stages as tasks that run at the same time, the channels between them, and the tasks that keep DDR bursts.

Imports `fusion`, `schedule`, `estimate`, `hardware`, `ir` and `errors`.
"""
