"""Whether an expression may change something, for where it is left out or folded."""

from hlsfuse.frontends.c.nodes import Node
from hlsfuse.frontends.c.types import Array, Pointer

_STEPS = ("++", "--", "x++", "x--")
_OUTPUT = ("printf", "fprintf", "puts", "fflush", "print")


def may_change(expression: Node) -> bool:
    return any(_is_assignment(node) or _may_change_in_call(node, set()) for node in expression.walk())


def prints(expression: Node) -> bool:
    return any(
        node.kind == "CALL_EXPR" and node.target and is_output(node.target) for node in expression.walk()
    )


def is_output(callee: Node) -> bool:
    parent = callee.cursor.semantic_parent
    is_stream = parent is not None and parent.spelling == "__output"
    return callee.is_stub and (callee.name in _OUTPUT or is_stream)


def _is_assignment(node: Node) -> bool:
    if node.kind in ("UNARY_OPERATOR", "BINARY_OPERATOR"):
        return node.operator in ("=", *_STEPS)
    return node.kind == "COMPOUND_ASSIGNMENT_OPERATOR"


def _may_change_in_call(call: Node, seen: set[int]) -> bool:
    """A function may write what it gets and is not const, and the globals that it or its callees name."""
    if call.kind != "CALL_EXPR":
        return False
    if (callee := call.target) is None:
        return True
    if is_output(callee):
        return False
    cursor = callee.cursor
    is_method = callee.kind in ("CXX_METHOD", "CONVERSION_FUNCTION") and not cursor.is_static_method()
    if (is_method and not cursor.is_const_method()) or any(map(_may_be_written, callee.arguments)):
        return True
    return _names_a_global(callee, seen)


def _may_be_written(parameter: Node) -> bool:
    if isinstance(parameter.type, Pointer):
        return not parameter.type.is_const
    return isinstance(parameter.type, Array) and not parameter.is_const


def _names_a_global(function: Node, seen: set[int]) -> bool:
    if function.is_stub or function.key in seen or function.cursor.is_default_method():
        return False
    seen.add(function.key)
    if (definition := function.cursor.get_definition()) is None:
        return True
    for node in Node(definition).walk():
        if node.kind in ("DECL_REF_EXPR", "MEMBER_REF_EXPR", "CALL_EXPR") and (target := node.target):
            if target.kind == "VAR_DECL" and target.is_static and not (target.is_const or target.is_stub):
                return True
            if node.kind == "CALL_EXPR" and _names_a_global(target, seen):
                return True
    return False
