"""Initialisers in braces, as the value of each part that they name."""

from collections import deque
from collections.abc import Iterator, Sequence

from hlsfuse.frontends.c.classes import has_copier
from hlsfuse.frontends.c.effects import may_change
from hlsfuse.frontends.c.lowering import Lowering, Value
from hlsfuse.frontends.c.nodes import Node
from hlsfuse.frontends.c.packing import Path
from hlsfuse.frontends.c.references import is_object
from hlsfuse.frontends.c.types import Array, CType, Record, Scalar
from hlsfuse.ir.program import Const

Items = list[tuple[Path, Value]]  # None stands for `{}`


def type_at(type: CType, path: Path) -> CType:
    for step in path:
        type = dict(type.fields)[str(step)] if isinstance(type, Record) else getattr(type, "element", type)
    return type


def listed_items(lowering: Lowering, type: CType, node: Node) -> Items:
    """The value of each part that an initialiser names. Numbers are read at once, in the part's type."""
    items: Items = []
    for path, part in _parts(type, node, ()):
        wanted = type_at(type, path)
        if isinstance(part, int):
            assert isinstance(wanted, Scalar)
            items.append((path, Const.of(part, wanted.type)))
        elif part.kind == "INIT_LIST_EXPR":
            items.append((path, None))
        elif isinstance(wanted, Scalar) and isinstance(part.type, Record):
            fix = "write the cast, as in `int(x)`"
            raise part.error("a conversion operator is not followed between braces", fix)
        elif isinstance(wanted, Scalar):
            items.append((path, lowering.scalar(part, wanted)))
        elif isinstance(wanted, Record) and part.type != wanted:
            raise part.error("this needs a conversion that is not supported", "call the constructor by name")
        elif isinstance(wanted, Record) and path and is_object(part.bare):
            items.append((path, _copied(lowering, wanted, part, node)))
        else:
            items.append((path, lowering.lower(part)))
    return items


def _copied(lowering: Lowering, type: Record, part: Node, braces: Node) -> Value:
    """Clang shows no constructor between braces, and a later item may change the object."""
    original = lowering.lower(part)
    if not has_copier(type, is_assignment=False) and not may_change(braces):
        return original
    lowering.copy(copy := lowering.memory.local("t", type), original, part, is_assignment=False)
    return copy


def _parts(type: CType, node: Node, path: Path) -> Iterator[tuple[Path, Node | int]]:
    if isinstance(type, Array) and node.bare.kind == "STRING_LITERAL":
        if not (name := node.bare.name.removeprefix("u8")).startswith('"'):
            raise node.error("a string of wide characters is not supported", "list its characters")
        text = name[1:-1].encode("latin-1", "replace").decode("unicode_escape").encode("latin-1")
        yield from (((*path, position), byte) for position, byte in enumerate(text))
    elif node.kind != "INIT_LIST_EXPR" or not node.children:
        yield path, node
    elif isinstance(type, Array | Record) and [child.type for child in node.children[:2]] != [type]:
        if isinstance(type, Record) and not type.is_complex:  # whose constructor only sets its two fields
            _require_aggregate(type, node)
        yield from _listed(type, deque(node.children), path, True)
    else:
        yield from _parts(type, node.children[0], path)


def _require_aggregate(type: Record, node: Node) -> None:
    if type.has_constructors:
        raise node.error("braces that call a constructor are not supported here", "call it by its name")
    if type.bases:
        raise node.error("braces that fill a class with a base are not supported", "give it a constructor")


def _listed(
    type: Array | Record, queue: deque[Node], path: Path, is_braced: bool
) -> Iterator[tuple[Path, Node | int]]:
    """Takes from the queue what the type's members need. C lets the inner braces be left out."""
    steps: Sequence[int | str]
    if isinstance(type, Array):
        steps = range(type.extent if isinstance(type.extent, int) else 0)
    else:
        steps = [name for name, _ in type.fields]
    place, limit = 0, 1 if isinstance(type, Record) and type.is_union else len(steps)
    while queue:
        node = queue[0]
        if _is_designated(node) and is_braced:
            *designators, value = queue.popleft().children
            named = tuple(d.name if d.kind == "MEMBER_REF" else int(d.constant or 0) for d in designators)
            is_range = "..." in node.words
            if is_range or (len(named) > 1 and queue and not _is_designated(queue[0])):
                raise node.error("this designator is not supported", "name each element, or list them all")
            yield from _parts(type_at(type, named), value, path + named)
            place = named[0] if isinstance(named[0], int) else [*steps].index(named[0])
        elif _is_designated(node) or place >= limit:
            return
        else:
            member = type_at(type, (steps[place],))
            is_whole = node.bare.kind in ("INIT_LIST_EXPR", "STRING_LITERAL") or node.type == member
            if isinstance(member, Record) and not is_whole:
                _require_aggregate(member, node)
            if isinstance(member, Array | Record) and not is_whole:
                yield from _listed(member, queue, (*path, steps[place]), False)
            else:
                yield from _parts(member, queue.popleft(), (*path, steps[place]))
        place += 1


def _is_designated(node: Node) -> bool:
    return node.kind == "UNEXPOSED_EXPR" and len(node.children) > 1
