"""libclang's Python binding, and the calls of its C API that the binding leaves out."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

from clang import cindex

Cursor = Any  # the binding has no type annotations
ClangType = Any
Numbers = list["int | float | Numbers"]

# In the order of CXBinaryOperatorKind and CXUnaryOperatorKind. An `x` stands for the operand.
_BINARY = "? .* ->* * / % + - << >> <=> < > <= >= == != & ^ | && || = *= /= %= += -= <<= >>= &= ^= |= ,"
_UNARY = "? x++ x-- ++ -- & * + - ~ ! __real __imag __extension__ co_await"
_INTEGER, _FLOAT = 1, 2  # of CXEvalResultKind
_NO_MEMBER = ("_REF", "_ATTR", "_EXPR", "_LITERAL", "_OPERATOR")
_NUMBERS = "INTEGER_LITERAL FLOATING_LITERAL UNARY_OPERATOR UNEXPOSED_EXPR CSTYLE_CAST_EXPR"
_STOP, _GO_ON, _GO_IN = range(3)  # CXChildVisitResult


@cache
def _call(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    function = cindex.conf.lib[f"clang_{name}"]
    function.restype, function.argtypes = result, arguments
    return function  # type: ignore[no-any-return]


def binary_operator(cursor: Cursor) -> str:
    kind: int = _call("getCursorBinaryOperatorKind", ctypes.c_int, cindex.Cursor)(cursor)
    return _BINARY.split()[kind]


def unary_operator(cursor: Cursor) -> str:
    kind: int = _call("getCursorUnaryOperatorKind", ctypes.c_int, cindex.Cursor)(cursor)
    return _UNARY.split()[kind]


def constant(cursor: Cursor) -> int | float | None:
    """The value of a constant expression of a built-in type: its low 64 bits, if it has more."""
    evaluate, kind, as_double, is_unsigned, as_signed, dispose = _evaluation()
    if not (result := evaluate(cursor)):
        return None
    found, value = kind(result), None
    if found == _FLOAT:
        value = as_double(result)
    elif found == _INTEGER and (value := as_signed(result)) < 0 and is_unsigned(result):
        value = _call("EvalResult_getAsUnsigned", ctypes.c_ulonglong, ctypes.c_void_p)(result)
    dispose(result)
    return value


@cache
def _evaluation() -> tuple[Callable[..., Any], ...]:
    results = {"getKind": ctypes.c_int, "getAsDouble": ctypes.c_double, "isUnsignedInt": ctypes.c_uint}
    others = results | {"getAsLongLong": ctypes.c_longlong, "dispose": None}
    return (
        _call("Cursor_Evaluate", ctypes.c_void_p, cindex.Cursor),
        *(_call(f"EvalResult_{name}", result, ctypes.c_void_p) for name, result in others.items()),
    )


def listed_numbers(braces: Cursor) -> Numbers | None:
    """If the braces hold only numbers and more such braces. It is some twenty times as fast as Nodes are."""
    plain = {getattr(cindex.CursorKind, kind).value for kind in _NUMBERS.split()}
    inner, found = cindex.CursorKind.INIT_LIST_EXPR.value, Numbers()
    open_lists = [(braces.data[1], found)]  # each by the address of its expression

    def visit(child: Cursor, parent: Cursor, _: object) -> int:
        while len(open_lists) > 1 and open_lists[-1][0] != parent.data[1]:
            open_lists.pop()
        items = open_lists[-1][1]
        if child._kind_id == inner:
            items.append(row := Numbers())
            open_lists.append((child.data[1], row))
            return _GO_IN
        if child._kind_id not in plain or (value := constant(child)) is None:
            return _STOP
        items.append(value)
        return _GO_ON

    is_stopped = cindex.conf.lib.clang_visitChildren(braces, cindex.callbacks["cursor_visit"](visit), None)
    return None if is_stopped else found


def initializer(variable: Cursor) -> Cursor | None:
    return _related("Cursor_getVarDeclInitializer", variable)


def template_of(cursor: Cursor) -> Cursor | None:
    return _related("getSpecializedCursorTemplate", cursor)


def members_of(record: Cursor) -> list[Cursor]:
    """libclang shows none in a template's instance, so those are the template's own."""
    own = [child for child in record.get_children() if not kind_of(child).endswith(_NO_MEMBER)]
    template = None if own else template_of(record)
    return own if template is None else list((template.get_definition() or template).get_children())


def is_constructor(member: Cursor) -> bool:
    """Or a template of one."""
    made = _call("getTemplateCursorKind", ctypes.c_int, cindex.Cursor)(member)
    return kind_of(member) == "CONSTRUCTOR" or bool(made == cindex.CursorKind.CONSTRUCTOR.value)


def _related(name: str, cursor: Cursor) -> Cursor | None:
    found = _call(name, cindex.Cursor, cindex.Cursor)(cursor)
    return cindex.Cursor.from_cursor_result(found, None, [cursor])


def has_static_storage(variable: Cursor) -> bool:
    return bool(_call("Cursor_hasVarDeclGlobalStorage", ctypes.c_int, cindex.Cursor)(variable) == 1)


def identity(declaration: Cursor) -> int:
    """Tells apart the instances of a template's variable, which a USR does not."""
    return int(declaration.data[0])


def kind_of(thing: Cursor | ClangType) -> str:
    try:
        return str(thing.kind.name)
    except ValueError:  # the library knows more kinds than its binding
        return "UNKNOWN"
