"""The types in the kernel's prototype as text that needs none of the user's headers."""

import re
from collections.abc import Iterator, Sequence

from hlsfuse.frontends.c import libclang
from hlsfuse.frontends.c.libclang import ClangType, kind_of
from hlsfuse.frontends.c.nodes import Node
from hlsfuse.frontends.c.types import ARRAYS, REFERENCES, Scalar, Stream, extents, is_stub, read_type
from hlsfuse.ir.types import FixedType

_SUGAR = ("ELABORATED", "TYPEDEF")
_USUAL_SIGNALS = "56"  # TKEEP, TLAST and TSTRB
_VENDOR_TYPES = {
    "hls::axis": "ap_axi_sdata.h",
    "hls::vector": "hls_vector.h",
    "std::array": "array",
    "std::complex": "complex",
}


class Speller:
    def __init__(self, is_cpp: bool) -> None:
        self._is_cpp = is_cpp
        self.headers: dict[str, None] = {}
        self.definitions: dict[str, str] = {}

    def parameter(self, node: Node, passing: str, held: tuple[int, ...]) -> tuple[str, str]:
        """The type of its elements, and its declaration with `{}` for the name."""
        type, canonical = core(node.cursor.type), node.cursor.type.get_canonical()
        outer = canonical.get_pointee() if kind_of(canonical) in ("POINTER", *REFERENCES) else canonical
        qualifiers = "const " * outer.is_const_qualified() + "volatile " * outer.is_volatile_qualified()
        if passing == "stream":
            element, depth = self.element(_streamed(type)), type.get_canonical().get_declaration()
            deep = f", {depth.get_template_argument_value(1)}" if depth.get_template_argument_value(1) else ""
            self.headers["hls_stream.h"] = None
            name = "&{}" if not held else "(&{})" if kind_of(canonical) in REFERENCES else "{}"
            return element, f"hls::stream<{element}{deep}> {name}" + "".join(f"[{n}]" for n in held)
        # A pointer is the same parameter as an array, from which the tool learns the extent.
        element, lengths = self.element(type), "".join(f"[{length}]" for length in held)
        name = {"reference": "(&{})" if held else "&{}", "pointer": "{}" if held else "*{}"}.get(
            passing, "{}"
        ) + lengths
        return element, f"{qualifiers}{element} {name}"

    def leaf(self, type: ClangType, route: Sequence[int | str | None]) -> tuple[str, list[int | str | None]]:
        """The type of the scalars at the end of a route, and the steps that code takes to them."""
        type, steps = core(type), list[int | str | None]()
        type = _streamed(type) if isinstance(read_type(type), Stream) else type
        for step in route:
            is_inner = isinstance(step, str) and _template(type) in ("hls::vector", "std::array")
            steps += [] if is_inner else [step]  # their elements are reached by `[]` alone
            if isinstance(step, str) and _template(type) == "std::complex":
                steps[-1] = f"{step[1:]}()"
            if isinstance(step, str):
                field = next(f for f in type.get_canonical().get_fields() if f.spelling == step)
                if field.access_specifier.name in ("PRIVATE", "PROTECTED"):
                    cause = f"{step} is not public, and {type.spelling} is in the kernel's prototype"
                    raise Node(field).error(cause, "make it public, or pass the numbers themselves")
                type = core(field.type)
        return self.element(type), steps

    def element(self, type: ClangType) -> str:
        """`int64_t` and its like stay, as they differ from host to host."""
        while kind_of(type) in _SUGAR:
            declaration = type.get_declaration()
            if kind_of(declaration) in ("TYPEDEF_DECL", "TYPE_ALIAS_DECL"):
                if (
                    is_stub(declaration)
                    and declaration.spelling.endswith("_t")
                    and "ssize" not in declaration.spelling
                ):
                    self.headers.update({"stddef.h": None} if "int" not in declaration.spelling else {})
                    return str(declaration.spelling)
                type = declaration.underlying_typedef_type
            else:
                break
        canonical, read = type.get_canonical(), read_type(type)
        if isinstance(read, Scalar) and read.kind == "ap":
            is_fixed = isinstance(read.type, FixedType)
            self.headers["ap_fixed.h" if is_fixed else "ap_int.h"] = None
            return (
                f"ap_{read.type}"
                if is_fixed
                else str(canonical.get_declaration().type.get_canonical().spelling)
            )
        if kind_of(canonical) in ("RECORD", "ENUM"):
            return self._defined(canonical)
        words = canonical.spelling.replace("_Bool", "bool").split()
        return " ".join(word for word in words if word not in ("const", "volatile"))

    def _defined(self, type: ClangType) -> str:
        declaration = type.get_declaration()
        full = str(declaration.type.get_canonical().spelling)
        if header := _VENDOR_TYPES.get(_template(type)):
            self.headers[header] = None
            return _as_written(_template(type), list(self._arguments(type)))
        if getattr(read_type(type), "bases", ()):
            fix = "give the top function a struct with no base"
            raise Node(declaration).error(f"{full} cannot be part of the kernel's prototype", fix)
        keyword = {"UNION_DECL": "union", "ENUM_DECL": "enum"}.get(kind_of(declaration), "struct")
        *namespaces, name = (_template(type) or full.removeprefix(f"{keyword} ")).split("::")
        if not all(part.isidentifier() for part in (*namespaces, name)) or _is_member(declaration):
            fix = "give the top function a plain struct that is declared outside any class"
            raise Node(declaration).error(f"{full} cannot be part of the kernel's prototype", fix)
        head = f"{keyword} {name}"
        if _template(type):  # one instance, which has the same name to the linker
            arguments = f"<{', '.join(self._arguments(type))}>"
            full = _template(type) + arguments
            head = f"template <{', '.join(self._parameters(type))}> {head};\ntemplate <> {head}{arguments}"
        if full not in self.definitions:
            if keyword == "enum":
                keyword += " class" * declaration.is_scoped_enum()
                head = f"{keyword} {name}"
                values = [
                    child for child in declaration.get_children() if kind_of(child) == "ENUM_CONSTANT_DECL"
                ]
                members = [f"{value.spelling} = {value.enum_value}," for value in values]
                base = self.element(declaration.enum_type)
                base = "" if base.endswith("int") and keyword == "enum" else f" : {base}"
            else:
                members, base = [self._field(field) for field in type.get_fields()], ""
                head = f"{keyword} {_attributes(type)}".join(head.rsplit(f"{keyword} ", 1))
            text = "\n".join([f"{head}{base} {{", *(f"    {member}" for member in members), "};"])
            if name == full and not self._is_cpp:
                text = f"typedef {text[:-1]} {name};"
            for namespace in reversed(namespaces):
                text = f"namespace {namespace} {{\n{text}\n}}"
            self.definitions[full] = text
        return full

    def _arguments(self, instance: ClangType) -> Iterator[str]:
        declaration = instance.get_declaration()
        for number in range(declaration.get_num_template_arguments()):
            argument = instance.get_template_argument_type(number)
            is_number = kind_of(argument) == "INVALID"
            read = (
                declaration.get_template_argument_unsigned_value
                if is_stub(declaration)
                else declaration.get_template_argument_value
            )
            yield str(read(number)) if is_number else self.element(argument)

    def _parameters(self, instance: ClangType) -> Iterator[str]:
        declaration = instance.get_declaration()
        for parameter in libclang.template_of(declaration).get_children():  # type: ignore[union-attr]
            if (kind := kind_of(parameter)) == "TEMPLATE_TYPE_PARAMETER":
                yield "class"
            elif kind == "TEMPLATE_NON_TYPE_PARAMETER" and _is_integer(parameter.type):
                yield self.element(parameter.type)
            elif kind.startswith("TEMPLATE_") and kind.endswith("PARAMETER"):
                fix = "give the top function a template whose parameters are types and integers"
                raise Node(parameter).error(
                    f"{instance.spelling} cannot be part of the kernel's prototype", fix
                )

    def _field(self, field: ClangType) -> str:
        lengths = "".join(f"[{length}]" for length in extents(read_type(field.type)))
        return f"{self.element(core(field.type))} {field.spelling}{lengths};"


def _attributes(record: ClangType) -> str:
    """Those that lay a copy of a struct out as the user's is, however that was asked for."""
    fields = [(field.get_field_offsetof() // 8, field.type.get_canonical()) for field in record.get_fields()]
    is_union = kind_of(record.get_declaration()) == "UNION_DECL"
    for is_packed in (False, True):
        end, natural, fits = 0, 1, True
        for offset, type in fields:
            align = 1 if is_packed else type.get_align()
            fits &= offset == (0 if is_union else end + -end % align)
            end, natural = max(end, offset + type.get_size()), max(natural, align)
        if fits and (align := record.get_align()) >= natural:
            words = ["packed"] * is_packed + [f"aligned({align})"] * (align > natural)
            return f"__attribute__(({', '.join(words)})) " if words else ""
    cause = f"the fields of {record.spelling} are aligned in a way that the design's prototype cannot keep"
    raise Node(record.get_declaration()).error(cause, "pack or align the whole struct, and pad it by fields")


def _as_written(template: str, arguments: list[str]) -> str:
    """`ap_axiu` and `ap_axis` are in every release, where the last arguments of `hls::axis` are not."""
    if template == "hls::axis" and arguments[4:] == [_USUAL_SIGNALS, "0"]:
        arguments = arguments[:4]
        if data := re.fullmatch(r"ap_(u?)int<(\d+)>", arguments[0]):
            template, arguments = "ap_axiu" if data[1] else "ap_axis", [data[2], *arguments[1:]]
    return f"{template}<{', '.join(arguments)}>"


def _is_integer(type: ClangType) -> bool:
    return isinstance(read_type(type), Scalar) and kind_of(type.get_canonical()) != "ENUM"


def _template(type: ClangType) -> str:
    """The full name of the template of which it is an instance, or nothing."""
    name, bracket, arguments = str(type.get_canonical().get_declaration().type.spelling).partition("<")
    return name if bracket and arguments.endswith(">") else ""


def _is_member(declaration: ClangType) -> bool:
    return (
        kind_of(declaration.semantic_parent) in ("STRUCT_DECL", "CLASS_DECL")
        and "::" in declaration.type.spelling
    )


def core(type: ClangType) -> ClangType:
    """Without arrays, pointers and references, but with its typedefs where they can be kept."""
    for form in (type, type.get_canonical()):
        if kind_of(form) in ARRAYS:
            return core(form.get_array_element_type())
        if kind_of(form) in ("POINTER", *REFERENCES):
            return core(form.get_pointee())
    return type


def _streamed(stream: ClangType) -> ClangType:
    written = stream.get_template_argument_type(0)
    return stream.get_canonical().get_template_argument_type(0) if kind_of(written) == "INVALID" else written
