"""The rows of a comparison, and their forms as text: tables, CSV and the summary of a batch.

Imports nothing else of `workflows`.
"""
