"""`compare.html`, `summary.html` and their plots. Imports `reporting`, and nothing else of `workflows`.

Python draws each plot once, as SVG, for the page and for papers alike.
"""
