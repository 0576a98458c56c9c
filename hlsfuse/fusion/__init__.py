"""Fusion, the steps that place one stage in another, and the storage that follows from an order.

Imports `schedule`, `hardware`, `ir` and `errors`.
"""
