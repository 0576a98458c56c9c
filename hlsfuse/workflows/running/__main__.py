"""A job's process: `python -m hlsfuse.workflows.running RESULTS JOB ARGUMENT...`."""

import gc
import os
import sys
from io import TextIOWrapper

# Most jobs spend their time on imports, whose objects all stay. The IR has no cycles either.
gc.set_threshold(200_000)

from hlsfuse.workflows.running.jobs import run_job  # noqa: E402

if isinstance(sys.stdout, TextIOWrapper):
    sys.stdout.reconfigure(errors="backslashreplace")  # a locale may lack µ, or a name's letters
status = run_job(*sys.argv[1:])
sys.stdout.flush()
sys.stderr.flush()
os._exit(status)  # taking the modules apart would add a fifth to a short job
