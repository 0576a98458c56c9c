"""C and C++ types, as the frontend sees them. The data model is LP64 with a signed `char`, as in Vitis."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeGuard

from hlsfuse.frontends.c import libclang
from hlsfuse.frontends.c.libclang import ClangType, Cursor, kind_of
from hlsfuse.ir.program import Expr
from hlsfuse.ir.types import BOOL, F32, F64, I32, FixedType, IntType, Overflow, Rounding, Type

STUBS = Path(__file__).with_name("include")


@dataclass(frozen=True, slots=True)
class Scalar:
    type: Type
    kind: Literal["plain", "bool", "ap"] = "plain"  # `ap_uint<1>` drops high bits, where `bool` tests them


@dataclass(frozen=True, slots=True)
class Array:
    element: CType
    extent: int | Expr | None  # an Expr for a variable length, and None where the type does not say


@dataclass(frozen=True, slots=True)
class Pointer:
    target: CType
    is_reference: bool = False
    is_const: bool = False  # of the target


@dataclass(frozen=True, slots=True)
class Record:
    name: str
    fields: tuple[tuple[str, CType], ...]
    is_union: bool
    has_constructors: bool
    declaration: Cursor = field(compare=False)
    bases: tuple[Record, ...] = ()  # their fields lead its own

    @property
    def is_complex(self) -> bool:
        return self.name.startswith("std::complex<")

    def is_a(self, other: CType) -> bool:
        return self == other or any(base.is_a(other) for base in self.bases)


@dataclass(frozen=True, slots=True)
class Stream:
    element: CType
    depth: int = field(default=0, compare=False)


@dataclass(frozen=True, slots=True)
class Opaque:
    """A type that no kernel may hold, such as `void`, with what to write instead."""

    name: str
    fix: str = "use integers, floats, ap types, and arrays and plain structs of them"


CType = Scalar | Array | Pointer | Record | Stream | Opaque

TRUTH, INT = Scalar(BOOL, "bool"), Scalar(I32)
FUNCTION = Opaque("a function pointer", "call the function by its name, or choose between calls with an `if`")

_SIGNED = {"CHAR_S", "SCHAR", "SHORT", "INT", "LONG", "LONGLONG", "INT128", "WCHAR"}
_UNSIGNED = {"CHAR_U", "UCHAR", "USHORT", "UINT", "ULONG", "ULONGLONG", "UINT128", "CHAR16", "CHAR32"}
_SIMPLE: dict[str, CType] = {
    "BOOL": TRUTH, "FLOAT": Scalar(F32), "DOUBLE": Scalar(F64), "VOID": Opaque("void"),
    "FUNCTIONPROTO": FUNCTION, "FUNCTIONNOPROTO": FUNCTION,
}  # fmt: skip
# In the order of the enumerations in ap_int.h.
_ROUNDINGS: list[Rounding] = ["RND", "RND_ZERO", "RND_MIN_INF", "RND_INF", "RND_CONV", "TRN", "TRN_ZERO"]
_OVERFLOWS: list[Overflow] = ["SAT", "SAT_ZERO", "SAT_SYM", "WRAP", "WRAP_SM"]
ARRAYS = ("CONSTANTARRAY", "INCOMPLETEARRAY", "VARIABLEARRAY")
REFERENCES = ("LVALUEREFERENCE", "RVALUEREFERENCE")


def read_type(type: ClangType, enclosing: tuple[str, ...] = ()) -> CType:
    type = type.get_canonical()
    kind = kind_of(type)
    if kind in _SIMPLE:
        return _SIMPLE[kind]
    if kind in _SIGNED or kind in _UNSIGNED:
        return Scalar(IntType(8 * type.get_size(), kind in _SIGNED))
    if kind in ARRAYS:
        extent = type.get_array_size() if kind == "CONSTANTARRAY" else None
        return Array(read_type(type.get_array_element_type(), enclosing), extent)
    if kind == "POINTER" or kind in REFERENCES:
        target = type.get_pointee()
        return Pointer(read_type(target, enclosing), kind != "POINTER", target.is_const_qualified())
    if kind == "ENUM":
        return read_type(type.get_declaration().enum_type)
    if kind == "RECORD":
        return _record(type, enclosing)
    return Opaque(type.spelling)


def _record(type: ClangType, enclosing: tuple[str, ...]) -> CType:
    declaration = type.get_declaration()
    name = declaration.type.get_canonical().spelling
    if is_stub(declaration) and (known := _from_stub(declaration, type)):
        return known
    if name in enclosing:
        return Opaque(name, "link the elements by their indices in an array, and not by pointers")
    members = libclang.members_of(declaration)
    parents = [read_type(m.type, (*enclosing, name)) for m in members if kind_of(m) == "CXX_BASE_SPECIFIER"]
    bases = tuple(parent for parent in parents if isinstance(parent, Record))
    if len(bases) < len(parents):  # libclang does not show one that depends on a template's parameter
        return Opaque(name, "make the base class a member")
    if any(
        kind_of(member) in ("CXX_METHOD", "DESTRUCTOR") and member.is_virtual_method() for member in members
    ):
        return Opaque(name, "drop `virtual`, and choose between calls with a template or an `if`")
    if any(kind_of(member) == "DESTRUCTOR" and _has_statements(member) for member in members):
        return Opaque(name, "do the destructor's work in a method, and call that")
    fields = list(type.get_fields())
    if any(member.is_bitfield() for member in fields):
        return Opaque(name, "use ap_uint<N> or whole integers in place of the bit-fields")
    typed = tuple((member.spelling, read_type(member.type, (*enclosing, name))) for member in fields)
    typed = (*(inherited for base in bases for inherited in base.fields), *typed)
    if bases and len(dict(typed)) < len(typed):
        return Opaque(name, "give its fields and those of its bases different names")
    is_union = kind_of(declaration) == "UNION_DECL"
    widths = {member.type.width if isinstance(member, Scalar) else None for _, member in typed}
    if is_union and (len(widths) != 1 or None in widths):
        return Opaque(name, "give a union only scalars of one width, or take it apart with shifts")
    has_constructors = any(libclang.is_constructor(m) and not m.is_default_method() for m in members)
    return Record(name, typed, is_union, has_constructors, declaration, bases)


def _has_statements(function: Cursor) -> bool:
    definition = function.get_definition()
    return definition is None or any(True for part in definition.get_children() for _ in part.get_children())


def _from_stub(declaration: Cursor, type: ClangType) -> CType | None:
    name, number = declaration.spelling, declaration.get_template_argument_value
    match name:
        case "ap_int" | "ap_uint" | "ap_range_ref" | "af_range_ref" | "ap_concat_ref":
            return Scalar(IntType(number(0), name == "ap_int"), "ap")
        case "ap_fixed" | "ap_ufixed":
            modes = _ROUNDINGS[number(2)], _OVERFLOWS[number(3)], number(4)
            return Scalar(FixedType(number(0), number(1), name == "ap_fixed", *modes), "ap")
        case "ap_bit_ref":
            return Scalar(BOOL, "ap")
        case "stream":
            return Stream(read_type(type.get_template_argument_type(0)), max(number(1), 0))
    return Opaque(name) if name.startswith("__") else None


def is_stub(declaration: Cursor) -> bool:
    file = declaration.location.file
    return file is None or is_stub_file(file.name)


def is_stub_file(name: str) -> bool:
    return name.startswith(str(STUBS))


def is_bit_reference(type: ClangType) -> bool:
    """As `x[3]` and `x.range(7, 0)` have it: a copy of one still stands for the bits of `x`."""
    type = type.get_canonical()
    name = (type.get_pointee() if kind_of(type) in REFERENCES else type).get_declaration().spelling
    return name in ("ap_range_ref", "af_range_ref", "ap_bit_ref", "ap_concat_ref")


def is_reference(type: CType) -> TypeGuard[Pointer]:
    return isinstance(type, Pointer) and type.is_reference


def are_related(a: CType, b: CType) -> bool:
    """Whether one class is the other, or a base of it."""
    return isinstance(a, Record) and isinstance(b, Record) and (a.is_a(b) or b.is_a(a))


def innermost(type: CType) -> CType:
    """What an array of any rank holds."""
    return innermost(type.element) if isinstance(type, Array) else type


def extents(type: CType) -> tuple[int | Expr | None, ...]:
    return (type.extent, *extents(type.element)) if isinstance(type, Array) else ()


def size_of(type: CType) -> int | None:
    """In bytes, where that is a constant."""
    match type:
        case Scalar():
            return max(1, (1 << (type.type.width - 1).bit_length()) // 8)
        case Array(element, int(extent)) if size := size_of(element):
            return extent * size
        case Record():
            return int(type.declaration.type.get_size())
    return None
