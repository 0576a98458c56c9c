"""The plain steps, each a pure function from Program to Program; default directives; and how ports are wired.

Imports `hardware`, `ir` and `errors`.
"""
