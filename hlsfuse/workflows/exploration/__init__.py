"""A config's `explore`: the space, the search, the fronts, and the turns in which Snakemake runs a sweep.

reading.py and automatic.py give a Sweep. course.py follows it through what ledger.py finds in the store, and
turns.py decides what is still to be done. tasks.py does it, many points to a job, and driver.py tells the
rules which files to ask for. It imports nothing of `config.py` and `running`.
"""
