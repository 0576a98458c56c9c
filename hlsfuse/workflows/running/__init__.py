"""A run, from `hlsfuse run` to its jobs. May import all of `workflows`.

launch.py starts Snakemake. In its process, invocation.py reads the command line, requests.py records
what the results depend on, batch.py names the files that the rules ask for, and supervision.py takes the
locks. Each job is a process of its own, which runs one function of jobs.py.
"""
