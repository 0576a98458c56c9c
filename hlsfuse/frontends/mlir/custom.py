"""The custom form of each op, today's and earlier ones, as a function that fills in the generic form."""

from hlsfuse.frontends.mlir.attributes import Signature
from hlsfuse.frontends.mlir.forms import Form, value
from hlsfuse.frontends.mlir.maps import AffineMap, read_integer, read_map
from hlsfuse.frontends.mlir.syntax import Cursor, unquote
from hlsfuse.frontends.mlir.types import I1, INDEX, MlirType

# Functions.


def function(form: Form) -> None:
    form.accept("private", "public", "nested")
    _symbol(form, "sym_name")

    def argument(cursor: Cursor) -> tuple[str, MlirType]:
        if cursor.sees("%"):
            return form.argument(cursor)
        type = form.aliases.type(cursor)
        list(cursor.until_comma())
        return "", type

    arguments = form.listed("(", argument)
    types = [type for _, type in arguments]
    form.op.attributes["function_type"] = Signature(types, form.arrow_types())
    if form.peek() is not None:
        named = [argument for argument in arguments if argument[0]]
        form.body([name for name, _ in named], [type for _, type in named])


def call(form: Form) -> None:
    _symbol(form, "callee")
    form.signature(form.listed("(", value))


def terminator(form: Form) -> None:
    if names := form.values():
        form.expect(":")
        form.add(names, form.separated(form.aliases.type))


def _symbol(form: Form, attribute: str) -> None:
    form.op.attributes[attribute] = unquote(form.atom("a name such as @f", "@")[1:])


# Arithmetic.


def constant(form: Form) -> None:
    literal = form.op.attributes["value"] = form.aliases.attribute(form)
    form.op.result_types = [I1 if isinstance(literal, bool) and not form.sees(":") else form.colon_type()]


def only_result(form: Form) -> None:
    form.op.result_types = [form.colon_type()]


def elementwise(form: Form) -> None:
    """`%a, %b : T`. The results of some ops have types that follow from T."""
    names = form.values()
    if form.op.name == "math.clampf":
        form.expect("to")
        names += form.listed("[", value)
    types = [form.colon_type(), *(form.separated(form.aliases.type) if form.accept(",") else [])]
    first, last = types[0], types[-1]
    count = 2 if form.op.name.endswith(("_extended", "sincos")) else 1
    if form.op.name == "arith.select":
        form.add(names, [first if len(types) > 1 else None, last, last][: len(names)])
        form.op.result_types = [last]
    elif form.op.name == "math.fpowi":
        form.add(names, types)
        form.op.result_types = [first]
    else:
        form.add(names, first)
        is_test = form.op.name.startswith(("arith.cmp", "math.is"))
        form.op.result_types = [first.with_element("i1")] if is_test else [first, last][:count]


def comparison(form: Form) -> None:
    form.op.attributes["predicate"] = unquote(form.atom("a predicate"))
    form.expect(",")
    elementwise(form)


def conversion(form: Form) -> None:
    """`%a : T to U`"""
    name = value(form)
    if mode := form.accept("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"):
        form.op.attributes["roundingmode"] = int(mode != "to_nearest_even")
    _source_and_result(form, name)


def _source_and_result(form: Form, name: str) -> None:
    form.op.operands.insert(0, (name, form.colon_type()))
    form.expect("to", "into")
    form.op.result_types = [form.type()]


# Memory.


def alloc(form: Form) -> None:
    form.add(form.map_operands())
    form.op.result_types = [form.colon_type()]


def access(form: Form) -> None:
    """A load or a store, of a scalar or a vector."""
    stored = [value(form)] if form.op.name.endswith("store") else []
    if stored:
        form.expect(",")
    memory = value(form)
    indices: list[str] = []
    if form.op.name.startswith("affine"):
        formulas = form.listed("[", lambda cursor: form.formula(cursor, indices))
        form.op.attributes["map"] = AffineMap(len(indices), formulas)
    else:
        indices = form.listed("[", value)
    type = form.colon_type()
    element = form.type() if "vector" in form.op.name and form.expect(",") else type.element_type
    form.add(stored, element)
    form.add([memory], type)
    form.add(indices)
    form.op.result_types = [] if stored else [element]


def on_memref(form: Form) -> None:
    """`%m, ... : T`, where T is the type of %m."""
    name = value(form)
    if form.op.name == "memref.assume_alignment":
        form.expect(",")
        read_integer(form)
    others = form.values() if form.accept(",") else []
    type = form.colon_type()
    form.add([name], type)
    form.add(others)
    if form.op.results and form.op.name != "memref.dealloc":
        form.op.result_types = [INDEX if form.op.name.endswith(".dim") else type]


def copy(form: Form) -> None:
    names = form.values()
    source = form.colon_type()
    form.expect("to")
    form.add(names, [source, form.type()])


def global_(form: Form) -> None:
    form.accept('"private"', '"public"', '"nested"')
    form.accept("constant")
    _symbol(form, "sym_name")
    form.op.attributes["type"] = form.colon_type()
    if form.accept("="):
        form.op.attributes["initial_value"] = form.aliases.attribute(form)


def get_global(form: Form) -> None:
    _symbol(form, "name")
    form.op.result_types = [form.colon_type()]


def subview(form: Form) -> None:
    """Also `reinterpret_cast`, which has a keyword before each list."""
    name = value(form)
    has_keywords = form.accept("to")
    for part in ("offsets", "sizes", "strides"):
        if has_keywords:
            form.accept(",")
            form.expect(part.replace("offsets", "offset"))
            form.expect(":")
        form.mixed(f"static_{part}")
    _source_and_result(form, name)


def reshape(form: Form) -> None:
    name = value(form)
    form.op.attributes["reassociation"] = form.aliases.attribute(form)
    if form.accept("output_shape"):
        form.mixed("static_output_shape")
    _source_and_result(form, name)


def transpose(form: Form) -> None:
    name = value(form)
    written = Cursor(form.items[form.place : form.place + 3], form.position, form.subject)
    form.op.attributes["permutation"] = read_map(written, is_set=False)
    form.place += 3
    _source_and_result(form, name)


# Vectors.


def from_elements(form: Form) -> None:
    names = form.values()
    form.op.result_types = [type := form.colon_type()]
    form.add(names, type.element_type)


def extract(form: Form) -> None:
    name = value(form)
    form.mixed("static_position")
    type = form.colon_type()
    if form.accept("from"):
        part, type = type, form.type()
    else:  # the earlier form leaves out the result's type
        part = type.without_outer(len(form.op.integers("static_position")))
    form.op.operands.insert(0, (name, type))
    form.op.result_types = [part]


def insert(form: Form) -> None:
    names = form.values()
    form.mixed("static_position")
    indices, form.op.operands = form.op.operands, []
    part = form.colon_type()
    form.expect("into")
    form.op.result_types = [form.type()]
    form.add(names, [part, *form.op.result_types])
    form.op.operands += indices


def reduction(form: Form) -> None:
    is_angled = form.accept("<")
    form.op.attributes["kind"] = unquote(form.atom("a kind of reduction"))
    if is_angled:
        form.expect(">")
    form.expect(",")
    name, *initial = form.separated(value)
    _source_and_result(form, name)
    form.add(initial, form.op.result_type)


# HeteroCL.


def handle(form: Form) -> None:
    if form.sees("%"):
        form.add([value(form)], None)
        form.expect(",")
    if form.sees('"'):
        form.op.attributes["name"] = form.aliases.attribute(form)
    if form.accept(":"):
        form.op.result_types = [form.type()]
