"""What follows every choice of order: storage is derived from it, and nests are made perfect."""

from hlsfuse.fusion.banking import bank_arrays
from hlsfuse.fusion.costs import Model
from hlsfuse.fusion.perfecting import perfect_nests
from hlsfuse.fusion.reuse import reuse_arrays
from hlsfuse.fusion.storage import share_memories, shrink_arrays
from hlsfuse.fusion.tables import copy_tables
from hlsfuse.ir.program import Program
from hlsfuse.ir.steps import Decision


def finish(
    program: Program, model: Model, decisions: list[Decision], reuse: bool, weigh_banks: bool = True
) -> Program:
    """With `reuse`, it may add windows, banks and copies of tables, where the model says that they pay."""
    if reuse:
        program = reuse_arrays(program, model, decisions)
    program = shrink_arrays(program, decisions)
    if reuse:
        program = bank_arrays(program, model, decisions, weigh_banks)
    program = share_memories(program, decisions)
    program = perfect_nests(program, model, decisions)
    return copy_tables(program, model, decisions) if reuse else program
