"""Rewrites a body's expressions, each with what is known where it stands."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from hlsfuse.ir.affine import TRUE, Affine, Condition, junction
from hlsfuse.ir.instances import iterating
from hlsfuse.ir.program import Access, Assign, Body, Expr, Holds, If, Loop, Op, Select, Statement, While
from hlsfuse.ir.relations import Relation, function, where
from hlsfuse.ir.traversal import with_bodies


@dataclass(frozen=True, slots=True)
class Context:
    variables: tuple[str, ...] = ()
    holds: Condition = TRUE
    is_certain: bool = True  # whether it is reached whatever the data

    def given(self, *conditions: Condition) -> "Context":
        return replace(self, holds=junction("and", (self.holds, *conditions)))

    def points(self, *conditions: Condition) -> Relation:
        return where(self.variables, self.given(*conditions).holds)

    def proves(self, *goals: Condition) -> bool:
        return not self.points(junction("and", goals).negated())

    def values(self, value: Affine) -> Relation:
        return function(self.variables, (value,)).within(self.points())


Change = Callable[[Expr, Context], Expr]


def rewrite_in_context(body: Body, change: Change, context: Context) -> Body:
    return tuple(_statement(statement, change, context) for statement in body)


def _statement(statement: Statement, change: Change, context: Context) -> Statement:
    unsure = replace(context, is_certain=False)
    match statement:
        case Assign(target, value, _, guard):
            inner = unsure if guard else context
            written = target and _expression(target, change, inner)
            assert written is None or isinstance(written, Access)
            guard = guard and _expression(guard, change, context)
            return replace(statement, target=written, value=_expression(value, change, inner), guard=guard)
        case If(condition, then, otherwise):
            then = rewrite_in_context(then, change, context.given(condition))
            otherwise = rewrite_in_context(otherwise, change, context.given(condition.negated()))
            return replace(statement, then=then, otherwise=otherwise)
        case Loop(variable):
            context = replace(context, variables=(*context.variables, variable)).given(iterating(statement))
        case While(condition):
            statement, context = replace(statement, condition=_expression(condition, change, context)), unsure
    return with_bodies(statement, lambda body: rewrite_in_context(body, change, context))


def _expression(expr: Expr, change: Change, context: Context) -> Expr:
    match expr:
        case Op(name, operands, type):
            expr = Op(name, tuple(_expression(operand, change, context) for operand in operands), type)
        case Select(test, then, otherwise, type):
            arms = [replace(context, is_certain=False)] * 2
            if isinstance(test, Holds):
                arms = [context.given(test.condition), context.given(test.condition.negated())]
            then, otherwise = _expression(then, change, arms[0]), _expression(otherwise, change, arms[1])
            expr = Select(_expression(test, change, context), then, otherwise, type)
        case Access(indices=indices) if indices:
            moved = (i if isinstance(i, Affine) else _expression(i, change, context) for i in indices)
            expr = replace(expr, indices=tuple(moved))
    return change(expr, context)
