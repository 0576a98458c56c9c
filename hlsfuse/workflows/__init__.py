"""Configs, the Snakemake rules and their jobs, and the comparison. Imports `flows` and `compiler`.

From the top down, each importing only what follows it:

    running/               `hlsfuse run`, the rules' side of Snakemake, and the jobs
    config.py              from a file to a Study; json_schema.py describes it to editors
    exploration/           sweeps
    designs.py, store.py   a variant's folder, and where every file of a results folder lies
    page/, reporting/      a comparison as HTML and plots, and as rows and tables
    schema/                the keys of a config
    recipe.py              all that decides one design

starter.py and importing/ are `hlsfuse init`, and doctor.py is `hlsfuse doctor`.
`hlsfuse opt` imports `recipe.py`, so that module and this one import neither pydantic nor Snakemake.
"""

from pathlib import Path

SNAKEFILE = Path(__file__).with_name("Snakefile")
