"""Calls. The user's functions, methods and constructors are inlined."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from hlsfuse.frontends.c import hls, kept, library, pragmas
from hlsfuse.frontends.c.arithmetic import Bits, Joined
from hlsfuse.frontends.c.classes import copier, fields_of, has_copier
from hlsfuse.frontends.c.effects import is_output, may_change
from hlsfuse.frontends.c.expressions import evaluate_owner, owner, rvalue
from hlsfuse.frontends.c.initializers import clear, construct_members, each_object, is_construction
from hlsfuse.frontends.c.loops import count_to
from hlsfuse.frontends.c.lowering import YES, Frame, Lowering, Rule, Scope, Value
from hlsfuse.frontends.c.nodes import Node
from hlsfuse.frontends.c.places import Place
from hlsfuse.frontends.c.references import StandIn, bound, read_only, returns_copy
from hlsfuse.frontends.c.types import (
    FUNCTION,
    Array,
    CType,
    Opaque,
    Pointer,
    Record,
    Scalar,
    are_related,
    innermost,
    is_bit_reference,
    is_reference,
    read_type,
)
from hlsfuse.frontends.views import index
from hlsfuse.ir.program import Const, Expr
from hlsfuse.ir.types import BOOL

_METHODS = ("CXX_METHOD", "CONVERSION_FUNCTION")
_ASSIGNMENT = re.compile(r"operator([-+*/%&|^]|<<|>>)?=")
_MAX_DEPTH = 100


def _call(lowering: Lowering, node: Node) -> Value:
    callee = node.target
    if callee is None or callee.kind not in ("FUNCTION_DECL", "CONSTRUCTOR", *_METHODS):
        raise node.error(f"a call through {FUNCTION.name} is not supported", FUNCTION.fix)
    if callee.kind == "CONSTRUCTOR":
        return construct(lowering, None, node)
    if callee.kind == "FUNCTION_DECL" and callee.name in lowering.findings.kept and not callee.is_stub:
        return kept.call(lowering, node, callee)
    if isinstance(node.type, Scalar) and node.constant is not None and not may_change(node):
        return Const.of(node.constant, node.type.type)  # so a `constexpr` function may even recurse
    if is_output(callee):
        library.drop_output(lowering, node)
        return None
    arguments, this = node.arguments, None
    if callee.kind in _METHODS and callee.cursor.is_static_method():
        evaluate_owner(lowering, node.children[0].bare)
    elif callee.kind in _METHODS and len(arguments) == len(callee.arguments):
        this = owner(lowering, node.children[0].bare)
    elif callee.kind in _METHODS and _ASSIGNMENT.fullmatch(callee.name):
        return _assignment(lowering, node, callee)
    elif callee.kind in _METHODS:
        this, arguments = lowering.lower(arguments[0]), arguments[1:]
    if callee.is_stub and lowering.sources.definition(callee) is None:
        is_ap = this is not None or callee.name.startswith("operator")
        return hls.call(lowering, node, this, arguments) if is_ap else library.call(lowering, node)
    assert this is None or isinstance(this, Place)
    function = _body(lowering, callee, node)
    return _inline(lowering, node, _frame(lowering, node, function, arguments), this)


def _assignment(lowering: Lowering, node: Node, callee: Node) -> Value:
    """An `operator=` or `operator+=` that is a method. Its right side comes first."""
    left, right = node.arguments
    if callee.cursor.is_default_method() or (callee.is_stub and isinstance(node.type, Scalar)):
        value = rvalue(lowering, right)
        _copy_members(lowering, target := lowering.lower(left), value, node, is_assignment=True)
        return target
    frame, this = _frame(lowering, node, _body(lowering, callee, node), [right]), lowering.lower(left)
    assert isinstance(this, Place)
    return _inline(lowering, node, frame, this)


def construct(lowering: Lowering, place: Place | None, node: Node) -> Value:
    """`node` is the call of a constructor or, for a member that no initialiser names, the constructor."""
    if node.kind == "CONSTRUCTOR":
        return _inline(lowering, node, Frame(_body(lowering, node, node), node.position), place)
    record, constructor = innermost(node.type), node.target
    if isinstance(record, Opaque):
        raise node.error(f"{record.name} is not supported", record.fix)
    if not isinstance(record, Record):
        return hls.construct(lowering, node) if place is None else None
    assert constructor
    place = place or lowering.memory.local("t", node.type)
    if any(constructor.name.partition("<")[0] == base.declaration.spelling for base in record.bases):
        fix = f"give {record.name} a constructor that calls it"
        raise node.error("an inherited constructor is not supported", fix)
    if not constructor.cursor.is_default_method():
        function = _body(lowering, constructor, node)
        each_object(
            lowering,
            place,
            node,
            lambda one: _inline(lowering, node, _frame(lowering, node, function, node.arguments), one),
        )
    elif node.arguments:
        _copy_members(lowering, place, lowering.lower(node.arguments[0]), node, is_assignment=False)
    else:
        if list(node.cursor.get_children()):  # `T()`, and not `T x;`
            clear(lowering, place)
        construct_members(lowering, place)
    return place


def copy(lowering: Lowering, target: Value, source: Value, node: Node, is_assignment: bool) -> None:
    """Where Clang shows no call."""
    type = target.type if isinstance(target, Place) else None
    if not isinstance(type, Record) or not (own := copier(type, is_assignment, node)):
        _copy_members(lowering, target, source, node, is_assignment)
        return
    assert isinstance(target, Place) and isinstance(source, Place)
    frame = Frame(_body(lowering, own, node), node.position)
    if not is_reference((parameter := frame.function.arguments[0]).type):
        copy(lowering, passed := lowering.memory.local(parameter.name, type), source, node, False)
        source = passed
    frame.places[parameter.key] = source
    _inline(lowering, node, frame, target)


def _copy_members(lowering: Lowering, target: Value, source: Value, node: Node, is_assignment: bool) -> None:
    """As the `operator=` or the copy constructor that the compiler writes."""
    if not isinstance(target, Place) or not has_copier(target.type, is_assignment):
        lowering.assign(target, source, node)
        return
    assert isinstance(source, Place)
    memory, type, ends = lowering.memory, target.type, (target, source)
    if isinstance(type, Array):
        assert isinstance(type.extent, int)

        def each(k: Expr) -> None:
            copy(lowering, memory.element(target, k), memory.element(source, k), node, is_assignment)

        count_to(lowering, node, index(type.extent), each)
        return
    assert isinstance(type, Record)
    parts = [[replace(end, type=base) for end in ends] for base in type.bases]
    parts += [[memory.member(end, field.name) for end in ends] for field in fields_of(type)]
    for part, original in parts:
        copy(lowering, part, original, node, is_assignment)


def _body(lowering: Lowering, callee: Node, call: Node) -> Node:
    if function := lowering.sources.definition(callee):
        return function
    fix = "define it, or list the file that does in the config's `kernel`"
    raise call.error(f"{callee.name} is called, but has no body", fix)


def _frame(lowering: Lowering, call: Node, function: Node, arguments: Sequence[Node]) -> Frame:
    """With the arguments passed, from left to right."""
    if len(arguments) != len(function.arguments):
        cause = f"{function.name} takes {len(function.arguments)} arguments"
        raise call.error(cause, "pass as many, with no `...`")
    frame, declared = Frame(function, call.position), (call.target or function).arguments
    for parameter, written, given in zip(function.arguments, declared, arguments, strict=True):
        argument, start = given.or_default_of(written), len(lowering.memory.uses)
        type, value = parameter.type, lowering.lower(argument)
        if isinstance(value, Bits | Joined) and parameter.is_bit_reference:
            frame.aliases[parameter.key] = value
            continue
        if is_reference(type):
            place = bound(lowering, parameter.name, type.target, value, argument)
            frame.stand_ins += StandIn.of(lowering, place, argument, start)
        else:
            decayed = Pointer(type.element) if isinstance(type, Array) else type
            lowering.assign(place := lowering.memory.local(parameter.name, decayed), value, argument)
        frame.places[parameter.key] = frame.names[parameter.name] = place
    return frame


def _inline(lowering: Lowering, call: Node, frame: Frame, this: Place | None) -> Value:
    builder, function = lowering.builder, frame.function
    callers = [caller.function.key for caller in lowering.frames]
    if function.key in callers or len(callers) > _MAX_DEPTH:
        start = callers.index(function.key) if function.key in callers else -2
        chain = " -> ".join([*(caller.function.name for caller in lowering.frames[start:]), function.name])
        fix = "write it as a loop, with an array as its stack"
        raise call.error(f"recursion is not supported: {chain}", fix)
    if this and are_related(this.type, own := read_type(function.cursor.semantic_parent.type)):
        this = lowering.memory.reinterpreted(this, own)  # a method of a base sees only that
    frame.this = this
    lowering.inlined.add(function.position)
    with builder.aside() as trial:
        result = run(lowering, frame)
    builder.splice(trial, function.name)
    for stand_in in frame.stand_ins:
        stand_in.check(lowering)
    if frame.returns_printing:
        return None
    if result and is_bit_reference(function.cursor.result_type):
        return read_only(
            result, call, ("the bits that this call gives are written", "write them in the function")
        )
    return lowering.pointee(result, call) if result and is_reference(result.type) else result


def result_type(function: Node) -> CType | None:
    type = read_type(function.cursor.result_type)
    if isinstance(type, Pointer) and returns_copy(function):
        return type.target
    return None if type == Opaque("void") else type


def run(lowering: Lowering, frame: Frame) -> Place | None:
    """The function's body. Gives where its result is."""
    builder, function = lowering.builder, frame.function
    if type := result_type(function):
        frame.result = lowering.memory.local(f"{function.name}_result", type)
        if isinstance(type, Scalar):
            clear(lowering, frame.result)
    frame.scopes.append(Scope(builder.variable("running", BOOL, YES)))
    lowering.frames.append(frame)
    *head, body = function.children
    if frame.this and function.kind == "CONSTRUCTOR":
        _run_initializers(lowering, frame.this, head)
    with pragmas.scope(lowering, body, None):
        lowering.lower(body)
    lowering.frames.pop()
    return frame.result


def _run_initializers(lowering: Lowering, this: Place, head: Sequence[Node]) -> None:
    """A constructor's list: of fields, of bases, or another constructor of its own."""
    listed: dict[str | CType, Node] = {a.name: b for a, b in pairwise(head) if a.kind == "MEMBER_REF"}
    for call in [node for node in head if node.is_expression and node not in listed.values()]:
        if not is_construction(call):
            raise call.error("this initialiser of a base is not supported", "give the base a constructor")
        listed[call.type] = call
    if this.type in listed:
        construct(lowering, this, listed[this.type].bare)
    else:
        construct_members(lowering, this, listed)


RULES: dict[str, Rule] = {"CALL_EXPR": _call}
