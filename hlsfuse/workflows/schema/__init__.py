"""What a config may hold: its YAML as plain data, and the models of its keys.

Imports `recipe.py`, and nothing else of `workflows`.
"""
