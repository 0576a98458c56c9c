"""A run, from `hlsfuse run` to its jobs. May import all of `workflows`.

launch.py starts Snakemake. In its process, batch.py names the files that the rules ask for, and
supervision.py takes the locks. Each job is a process of jobs.py.
"""
