"""The rules of statements. A jump clears flags, and what follows it runs only if they are still set."""

from collections.abc import Sequence
from functools import partial, reduce

from hlsfuse.frontends.c import pragmas, regions
from hlsfuse.frontends.c.declarations import declare
from hlsfuse.frontends.c.effects import prints
from hlsfuse.frontends.c.expressions import scalar_type
from hlsfuse.frontends.c.loops import Repetition, count_to, repeat
from hlsfuse.frontends.c.lowering import NO, YES, Lowering, Rule, Scope
from hlsfuse.frontends.c.nodes import Node
from hlsfuse.frontends.c.places import Address, Place
from hlsfuse.frontends.c.pragma_text import read_pragma
from hlsfuse.frontends.c.references import bound
from hlsfuse.frontends.c.types import TRUTH, Array, is_reference
from hlsfuse.frontends.views import index
from hlsfuse.ir.program import Expr
from hlsfuse.ir.types import BOOL

_JUMPS = ("RETURN_STMT", "BREAK_STMT", "CONTINUE_STMT")
_DECLARED_IN_TEST = "a declaration in the test of a loop is not supported", "put it before the loop"
_CASES = ("CASE_STMT", "DEFAULT_STMT")


def sequence(lowering: Lowering, statements: Sequence[Node]) -> None:
    builder, going = lowering.builder, lowering.frame.scopes[-1].going
    for place, statement in enumerate(statements):
        if builder.known.get(going) != YES:
            builder.fork(builder.read(going), partial(_resume, lowering, statements[place:]))
            return
        if not statement.is_stub:
            builder.position = statement.position
        if statement.kind == "IF_STMT" and _jumps(_arms(statement)[2]) and statements[place + 1 :]:
            _if(lowering, statement, statements[place + 1 :])
            return
        _discarded(lowering, statement)


def _discarded(lowering: Lowering, node: Node) -> None:
    """Printing is left out and has no value, which `verbose && printf(...);` does not need."""
    builder, bare = lowering.builder, node.bare
    symbol = bare.operator if bare.kind == "BINARY_OPERATOR" else None
    if not (symbol in ("&&", "||") or bare.kind == "CONDITIONAL_OPERATOR") or not prints(bare):
        lowering.lower(node)
        return
    test = lowering.truth(bare.children[0])
    arms = [partial(_discarded, lowering, arm.bare) for arm in bare.children[1:]]
    if symbol:
        builder.fork(test if symbol == "&&" else builder.apply("not", test), arms[0])
    else:
        builder.fork(test, arms[0], arms[1])


def _block(lowering: Lowering, node: Node) -> None:
    others = [statement for statement in node.children if not pragmas.dataflow_pragma(statement)]
    if directive := lowering.dataflow_blocks.get(node):
        lowering.placed.add(directive)
    if directive or len(others) < len(node.children):
        regions.lower_tasks(lowering, others, partial(sequence, lowering))
    else:
        sequence(lowering, others)


def _resume(lowering: Lowering, statements: Sequence[Node]) -> None:
    for scope in lowering.frame.scopes:  # the innermost is going, so nothing has jumped
        lowering.builder.known.update({flag: YES for flag in (scope.going, scope.looping) if flag})
    sequence(lowering, statements)


def _jumps(statement: Node) -> bool:
    if statement.kind == "COMPOUND_STMT":
        return bool(statement.children) and _jumps(statement.children[-1])
    return statement.kind in _JUMPS


def _body(lowering: Lowering, statement: Node) -> None:
    if statement.kind == "DECL_STMT" and statement.children[0].kind == "STATIC_ASSERT":
        raise statement.error("this pragma would be the whole body", "put braces around the body")
    sequence(lowering, [statement])


def _arms(node: Node) -> tuple[list[Node], Node, Node, list[Node]]:
    """What an `if` does first, its test, its first arm and its second."""
    children, start = node.children, 0
    if len(children) > 2 and not _is_test(node, children[0]):
        start = 2 if children[1].kind == "VAR_DECL" or not children[1].is_expression else 1
    return children[:start], children[start], children[start + 1], children[start + 2 :]


def _is_test(statement: Node, first: Node) -> bool:
    """And not what C++17 lets an `if` do before its test."""
    if not first.is_expression or not statement.is_cpp:
        return first.is_expression
    if first.type != TRUTH:
        return False
    end = first.cursor.extent.end.offset
    is_written_out = bool(statement.tokens) and statement.tokens[0][1] == "if"
    return not is_written_out or next((text for offset, text in statement.tokens if offset >= end), "") != ";"


def _if(lowering: Lowering, node: Node, rest: Sequence[Node] = ()) -> None:
    """`rest` follows an `if` whose first arm jumps, so it belongs to the second."""
    first, test, then, otherwise = _arms(node)
    for part in first:
        lowering.lower(part)
    arms = partial(_body, lowering, then), partial(sequence, lowering, [*otherwise, *rest])
    lowering.builder.fork(lowering.truth(test), *arms)


def _switch(lowering: Lowering, node: Node) -> None:
    """A chain of `if`s. Each arm runs from its label to the next `break`, through other labels."""
    builder, (test, body) = lowering.builder, node.children[-2:]
    if len(node.children) > 2 or any(text == ";" for _, text in node.tokens):
        raise node.error("a declaration in the head of a switch is not supported", "put it before the switch")
    value = lowering.scalar(test, scalar_type(test))
    statements: list[Node] = []
    labels: dict[int, list[Expr]] = {}
    default = None
    for statement in body.children if body.kind == "COMPOUND_STMT" else [body]:
        while statement.kind in _CASES:
            *ends, statement = statement.children
            if len(ends) > 1:
                raise node.error("a range of cases is not supported", "list each case, or use `if`")
            default = default if ends else len(statements)
            for end in ends:
                matches = builder.apply("eq", value, builder.convert(lowering.number(end), value.type))
                labels.setdefault(len(statements), []).append(matches)
        statements.append(statement)

    def arm(start: int | None) -> None:
        following = statements[start:] if start is not None else []
        for skipped in (statement for statement in statements[:start] if statement.kind == "DECL_STMT"):
            for variable in skipped.children:  # it is in scope, but not initialised
                if variable.kind == "VAR_DECL" and not variable.is_static:
                    lowering.frame.places[variable.key] = lowering.memory.local(variable.name, variable.type)
        end = next((k for k, statement in enumerate(following) if statement.kind == "BREAK_STMT"), None)
        sequence(lowering, following[:end])

    def chain(starts: list[int]) -> None:
        if not starts:
            return arm(default)
        matches = reduce(partial(builder.apply, "or"), labels[starts[0]])
        return builder.fork(matches, partial(arm, starts[0]), partial(chain, starts[1:]))

    lowering.frame.scopes.append(Scope(builder.variable("in_switch", BOOL, YES)))
    chain([start for start in labels if start != default])
    lowering.frame.scopes.pop()


def _jump(lowering: Lowering, node: Node) -> None:
    frame, builder = lowering.frame, lowering.builder
    if node.children:
        value, result = lowering.lower(node.children[0]), frame.result
        if result and is_reference(result.type):
            value = Address(bound(lowering, "t", result.type.target, value, node.children[0]))
        if result and value is None and len(lowering.frames) > 1:
            frame.returns_printing = True
        elif result:
            lowering.assign(result, value, node)
    for scope in reversed(frame.scopes):
        builder.write(scope.going, NO)
        if scope.looping and node.kind == "CONTINUE_STMT":
            return
        if scope.looping:
            builder.write(scope.looping, NO)
        if node.kind == "BREAK_STMT":
            return


def _declarations(lowering: Lowering, node: Node) -> None:
    for declaration in node.children:
        if declaration.kind == "VAR_DECL":
            declare(lowering, declaration)
            pragmas.on_declaration(lowering, declaration.name)
        elif declaration.kind == "UNEXPOSED_DECL" and declaration.name.startswith("["):
            raise declaration.error("a structured binding is not supported", "name the struct and its fields")
        elif pragma := read_pragma(declaration):
            pragmas.apply(lowering, pragma)


def _label(lowering: Lowering, node: Node) -> None:
    """It names the first loop of its statement."""
    lowering.label = node.name
    with pragmas.scope(lowering, node.children[0], node.name):
        sequence(lowering, node.children)
    if node.children[0].kind != "DECL_STMT":  # a pragma may stand between the label and its loop
        lowering.label = None


def _loop(lowering: Lowering, node: Node, test: Node | None, step: Node | None, body: Node) -> None:
    """An `if (...) break;` at the top of the body is part of the test."""
    builder = lowering.builder
    statements = body.children if body.kind == "COMPOUND_STMT" else [body]
    directives = [s for s in statements if s.kind == "DECL_STMT" and s.children[0].kind == "STATIC_ASSERT"]
    first = next((statement for statement in statements if statement not in directives), None)
    exit = None
    if first and first.kind == "IF_STMT" and len(first.children) == 2 and node.kind != "DO_STMT":
        inner = (
            first.children[1].children if first.children[1].kind == "COMPOUND_STMT" else first.children[1:]
        )
        exit = first.children[0] if [statement.kind for statement in inner] == ["BREAK_STMT"] else None

    def holds() -> Expr:
        builder.position = node.position
        result = lowering.truth(test) if test else YES
        if exit is None:
            return result
        return builder.choose(result, lambda: builder.apply("not", lowering.truth(exit)), lambda: NO, BOOL)

    def run() -> None:
        if exit:
            sequence(lowering, [statement for statement in statements if statement is not first])
        else:
            _body(lowering, body)

    def advance() -> None:
        builder.position = node.position
        if step:
            lowering.lower(step)

    repeat(lowering, Repetition(node, holds, run, advance, tests_first=node.kind != "DO_STMT"))


def _for(lowering: Lowering, node: Node) -> None:
    *parts, body = node.children
    slots: list[Node | None] = [*parts]
    if any(part.kind == "VAR_DECL" for part in parts):
        raise node.error(*_DECLARED_IN_TEST)
    if len(parts) != 3:  # Clang lists only the parts that are there
        depth, semicolons = 0, []
        for offset, text in node.tokens:
            depth += (text in "({") - (text in ")}")
            semicolons += [offset] * (text == ";" and depth == 1)
        found = {sum(part.offset > semicolon for semicolon in semicolons): part for part in parts}
        is_written_out = len(semicolons) == 2 and node.tokens[0] == (node.offset, "for")
        if not is_written_out or len(found) < len(parts):
            raise node.error("the head of this loop cannot be taken apart", "write all three of its parts")
        slots = [found.get(slot) for slot in range(3)]
    start, test, step = slots
    if start:
        lowering.lower(start)
    _loop(lowering, node, test, step, body)


def _range_for(lowering: Lowering, node: Node) -> None:
    variable, source, body = node.children
    array = lowering.lower(source)
    is_array = isinstance(array, Place) and isinstance(array.type, Array) and array.type.extent
    if not is_array or any(text == ";" for _, text in node.tokens):
        raise node.error("this loop is supported only over an array", "count with an index")
    assert isinstance(array, Place) and isinstance(array.type, Array) and array.type.extent

    # Clang initialises the variable from a hidden pointer, with all the conversions that it needs.
    names = (inner.target for inner in variable.walk() if inner.kind == "DECL_REF_EXPR")
    pointer = next(name for name in names if name and name.name.startswith("__begin"))

    def run(position: Expr) -> None:
        lowering.frame.aliases[pointer.key] = Address(lowering.memory.element(array, position))
        declare(lowering, variable)
        _body(lowering, body)

    extent = array.type.extent
    count_to(lowering, node, index(extent) if isinstance(extent, int) else extent, run)


def _do(lowering: Lowering, node: Node) -> None:
    body, test = node.children
    _loop(lowering, node, test, None, body)


def _while(lowering: Lowering, node: Node) -> None:
    if len(node.children) > 2:
        raise node.error(*_DECLARED_IN_TEST)
    _loop(lowering, node, node.children[0], None, node.children[1])


RULES: dict[str, Rule] = {
    **dict.fromkeys(["UNEXPOSED_STMT", "NULL_STMT"], lambda at, node: sequence(at, node.children)),
    "COMPOUND_STMT": _block,
    **dict.fromkeys(_JUMPS, _jump),
    "DECL_STMT": _declarations,
    "VAR_DECL": declare,
    "LABEL_STMT": _label,
    "IF_STMT": _if,
    "SWITCH_STMT": _switch,
    "FOR_STMT": _for,
    "CXX_FOR_RANGE_STMT": _range_for,
    "WHILE_STMT": _while,
    "DO_STMT": _do,
}
