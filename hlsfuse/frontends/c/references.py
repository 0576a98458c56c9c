"""What a reference refers to: an object, or a copy where no one object is known."""

from collections.abc import Callable
from dataclasses import dataclass

from hlsfuse.frontends.c.lowering import Lowering, Value
from hlsfuse.frontends.c.nodes import Node
from hlsfuse.frontends.c.places import Place, Storage
from hlsfuse.frontends.c.types import CType, Scalar, is_reference, read_type

_CHOSEN = "what `?:` chooses here is written", "use an `if`, and write in each arm"


def bound(lowering: Lowering, name: str, type: CType, value: Value, node: Node) -> Place:
    """What a reference refers to."""
    if isinstance(value, Place) and (value.type == type or not isinstance(type, Scalar)):
        return value
    place = lowering.memory.local(name, type)
    lowering.assign(place, value, node)
    return read_only(place, node) if is_choice(node) else place


@dataclass(frozen=True)
class StandIn:
    """The copy that a reference parameter gets of a chosen object. It sees no later write to that."""

    copy: Storage
    argument: Node
    start: int  # among the memory's uses, of those that made it
    end: int

    @staticmethod
    def of(lowering: Lowering, place: Place, argument: Node, start: int) -> "list[StandIn]":
        """Nothing, unless the argument is a choice between objects."""
        node = argument.bare
        arms = node.children[1:] if node.kind == "CONDITIONAL_OPERATOR" else ()
        if not is_choice(node) or any(arm.constant is not None and not is_object(arm.bare) for arm in arms):
            return []
        return [StandIn(place.storage, argument, start, len(lowering.memory.uses))]

    def check(self, lowering: Lowering, is_read_last: bool = False) -> None:
        """Once the call is over. Whatever the choice has read may be the object."""
        uses, own = lowering.memory.uses, self.copy.parts()
        candidates = {storage for storage, writes in uses[self.start : self.end] if not writes}
        changed = None
        for storage, writes in [*uses[self.end :], *[(self.copy, False)] * is_read_last]:
            if writes and storage in candidates:
                changed = storage
            elif changed and storage in own:
                cause = (
                    f"this reference may refer to either of two objects, and the call writes {changed.name}"
                )
                raise self.argument.error(cause, "pass it by value, or call in each arm of an `if`")


def is_choice(node: Node) -> bool:
    """Whether the expression may stand for one of two objects. It is then lowered to a copy."""
    node = node.bare
    if (node.kind == "BINARY_OPERATOR" and node.operator == ",") or is_reference_cast(node):
        return is_choice(node.children[-1])
    callee = node.target if node.kind == "CALL_EXPR" else None
    if callee and callee.is_stub:
        return callee.name in ("min", "max", "clamp")
    return returns_copy(callee) if callee else node.kind == "CONDITIONAL_OPERATOR"


def returns_copy(function: Node) -> bool:
    """A reference to a constant number is returned as a copy, if it is one of several."""
    type, definition = read_type(function.cursor.result_type), function.cursor.get_definition()
    if not is_reference(type) or not type.is_const:
        return False
    returned = [n for n in (Node(definition).walk() if definition else ()) if n.kind == "RETURN_STMT"]
    return isinstance(type.target, Scalar) and (len(returned) != 1 or is_choice(returned[0].children[0]))


def is_reference_cast(cast: Node) -> bool:
    """As `(int &)x`, whose type Clang gives as `int`. In a cast to a value, a conversion reads `x` first."""
    if not cast.kind.endswith("_CAST_EXPR") or not cast.children or not cast.is_cpp:
        return False
    operand = cast.children[-1]
    while operand.kind == "PAREN_EXPR":
        operand = operand.children[0]
    if operand.kind == "UNEXPOSED_EXPR":  # one that only adds `const` keeps the object
        return operand.is_const and operand.type == operand.bare.type and is_object(operand.bare)
    return is_object(operand) or "REINTERPRET" in cast.kind


def is_object(node: Node) -> bool:
    if node.kind == "CALL_EXPR":
        return node.target is not None and is_reference(read_type(node.target.cursor.result_type))
    if node.kind == "UNARY_OPERATOR":
        return node.operator in ("*", "++", "--")
    return node.kind in ("DECL_REF_EXPR", "MEMBER_REF_EXPR", "ARRAY_SUBSCRIPT_EXPR") or is_reference_cast(
        node
    )


def read_only(copy: Place, node: Node, refusal: tuple[str, str] = _CHOSEN) -> Place:
    """For a copy that stands in for an object, and so must not be written."""

    def refuse() -> None:
        raise node.error(*refusal)

    watch(copy.storage, refuse)
    return copy


def watch(storage: Storage, on_write: Callable[[], None]) -> None:
    for part in storage.parts():
        part.on_write = on_write
