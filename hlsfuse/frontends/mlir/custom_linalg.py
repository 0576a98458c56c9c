"""The custom forms of `linalg` and `tensor`."""

from hlsfuse.frontends.mlir.forms import Form, value
from hlsfuse.frontends.mlir.maps import read_integer
from hlsfuse.frontends.mlir.syntax import Region


def structured(form: Form) -> None:
    """`ins(...) outs(...)`, with the attributes that stand before or after, a region, and the results."""
    if form.sees("#"):
        trait = form.aliases.attribute(form)
        form.op.require(isinstance(trait, dict), "a dictionary of attributes")
        form.op.attributes |= trait if isinstance(trait, dict) else {}
    if isinstance(short := form.peek(), Region) and len(short.statements) == 1:  # `{ arith.addf {flags} }`
        form.op.attributes[form.region().statements[0].name] = True
    _keywords(form)
    inputs, outputs = _operands(form, "ins"), _operands(form, "outs")
    form.op.attributes["operandSegmentSizes"] = [inputs, outputs]
    _keywords(form)
    if form.accept("attrs"):
        form.expect("=")
    arguments = form.listed("(", form.argument) if form.sees("(") else []
    if arguments or form.op.name == "linalg.generic":
        form.body([name for name, _ in arguments], [type for _, type in arguments])
    written = [type for _, type in form.op.operands[inputs:] if type and type.kind == "tensor"]
    form.op.result_types = form.arrow_types() or written


def _keywords(form: Form) -> None:
    while name := form.accept("indexing_maps", "permutation", "dimensions"):
        form.expect("=")
        form.op.attributes[name] = form.aliases.attribute(form)


def _operands(form: Form, keyword: str) -> int:
    if not form.accept(keyword) or not (inner := form.inside("(")).items:
        return 0
    return form.typed_values(inner)


def softmax(form: Form) -> None:
    form.expect("dimension")
    form.op.attributes["dimension"] = int(read_integer(form.inside("(")).value)
    structured(form)


def loop_index(form: Form) -> None:
    form.op.attributes["dim"] = int(read_integer(form).value)
    form.op.result_types = [form.colon_type()]


def empty(form: Form) -> None:
    form.add(form.listed("(", value))
    form.op.result_types = [form.colon_type()]


def splat(form: Form) -> None:
    form.add([value(form)], None)
    form.add(form.listed("[", value) if form.sees("[") else [])
    form.op.result_types = [form.colon_type()]


def generate(form: Form) -> None:
    form.add(form.values())
    form.body()
    form.op.result_types = [form.colon_type()]


def pad(form: Form) -> None:
    name = value(form)
    form.accept("nofold")
    for side in ("low", "high"):
        form.expect(side)
        form.mixed(f"static_{side}")
    form.body()
    form.op.operands.insert(0, (name, form.colon_type()))
    form.expect("to")
    form.op.result_types = [form.type()]


def insert(form: Form) -> None:
    """Of an element or a slice."""
    part = value(form)
    form.expect("into")
    whole = value(form)
    if form.op.name == "tensor.insert":
        form.add(form.listed("[", value))
        type = form.colon_type()
        part_type = type.element_type
    else:
        for entries in ("offsets", "sizes", "strides"):
            form.mixed(f"static_{entries}")
        part_type = form.colon_type()
        form.expect("into")
        type = form.type()
    form.op.operands[:0] = [(part, part_type), (whole, type)]
    form.op.result_types = [type]


def concat(form: Form) -> None:
    form.expect("dim")
    form.op.attributes["dim"] = int(read_integer(form.inside("(")).value)
    form.signature(form.values())


def reshape(form: Form) -> None:
    form.signature([value(form), *form.listed("(", value)])
