"""What the user wrote in a class that making or copying an object of it must run."""

from hlsfuse.frontends.c import libclang
from hlsfuse.frontends.c.nodes import Node
from hlsfuse.frontends.c.types import CType, Record, innermost


def fields_of(record: Record) -> list[Node]:
    """Without those of its bases."""
    return [Node(field) for field in record.declaration.type.get_fields()]


def has_constructor(type: CType) -> bool:
    """Whether making an object of the type does any work."""
    if not isinstance(record := innermost(type), Record):
        return False
    if record.has_constructors or any(map(has_constructor, record.bases)):
        return True
    return any(default_of(field) or has_constructor(field.type) for field in fields_of(record))


def default_of(field: Node) -> Node | None:
    tokens = [(token.location.offset, token.spelling) for token in field.cursor.get_tokens()]
    name = field.cursor.location.offset, field.name
    own = tokens[tokens.index(name) :] if name in tokens else tokens  # `int a = 1, b` is all b's, to Clang
    if not any(text in ("=", "{") for _, text in own):
        return None
    last = field.children[-1] if field.children else None
    if last is None or last.offset < field.cursor.location.offset:  # a template's, which is not instantiated
        raise field.error(f"the default of {field.name} is not supported here", "set it in a constructor")
    return last


def default_constructor(record: Record, node: Node) -> Node | None:
    """The one that the user wrote, if there is any."""
    found = [member for member in _written(record) if member.cursor.is_default_constructor()]
    if found and (_is_pattern(found[0], record) or found[0].arguments):
        cause = f"the default constructor of {record.name} cannot be followed here"
        raise node.error(cause, "call it: in a constructor's list, or by its name between the braces")
    return found[0] if found else None


def copier(record: Record, is_assignment: bool, node: Node) -> Node | None:
    """The `operator=` or the copy constructor that the user wrote, if there is any."""
    if not (found := _copiers(record, is_assignment)):
        return None
    if found[1:] or _is_pattern(found[0], record):
        cause = f"how {record.name} is copied cannot be followed here"
        raise node.error(cause, f"drop its {found[0].name}(), or copy it in a statement of its own")
    return found[0]


def has_copier(type: CType, is_assignment: bool) -> bool:
    """Whether a copy of such an object runs any of the user's code."""
    if not isinstance(record := innermost(type), Record):
        return False
    parts = (*record.bases, *(member for _, member in record.fields))
    return bool(_copiers(record, is_assignment)) or any(has_copier(part, is_assignment) for part in parts)


def _copiers(record: Record, is_assignment: bool) -> list[Node]:
    kinds = "assignment_operator_method" if is_assignment else "constructor"
    return [
        member
        for member in _written(record)
        if any(getattr(member.cursor, f"is_{verb}_{kinds}")() for verb in ("copy", "move"))
    ]


def _written(record: Record) -> list[Node]:
    members = map(Node, libclang.members_of(record.declaration))
    methods = (member for member in members if member.kind in ("CONSTRUCTOR", "CXX_METHOD"))
    return [m for m in methods if not m.cursor.is_default_method() and not m.cursor.is_deleted_method()]


def _is_pattern(method: Node, record: Record) -> bool:
    """Whether it is a template's, of whose instance libclang shows nothing."""
    return bool(method.cursor.semantic_parent != record.declaration)
