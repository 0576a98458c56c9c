"""The Python frontend, with HeteroCL's API. `hlsfuse.hcl` exports it, and docs/python.md describes it.

A user's calls make values (`values`, `arithmetic`) and record statements (`tracing`). Each knows how to
add itself to the builder, which a schedule has them do (`lowering`). `script` runs a file for its schedule.
Imports the shared modules of `hlsfuse.frontends`, `hlsfuse.ir` and `hlsfuse.errors`.
"""
