"""The custom forms of loops, conditions and affine values."""

from hlsfuse.frontends.mlir.custom import terminator
from hlsfuse.frontends.mlir.forms import Form, value
from hlsfuse.frontends.mlir.maps import AffineMap, Formula, read_integer
from hlsfuse.frontends.mlir.syntax import Cursor
from hlsfuse.frontends.mlir.types import I1, INDEX


def affine_apply(form: Form) -> None:
    form.op.attributes["map"] = form.aliases.attribute(form)
    form.add(form.map_operands())
    form.op.result_types = [INDEX]


def delinearize(form: Form) -> None:
    form.add([value(form)])
    form.expect("into")
    form.mixed("static_basis", "(")
    form.expect(":")
    form.op.result_types = form.separated(form.aliases.type)


def linearize(form: Form) -> None:
    form.accept("disjoint")
    form.add(form.listed("[", value))
    form.expect("by")
    form.mixed("static_basis", "(")
    form.op.result_types = [form.colon_type()]


def affine_for(form: Form) -> None:
    variable = value(form)
    form.expect("=")
    _affine_bound(form, "lowerBoundMap", "max")
    form.expect("to")
    _affine_bound(form, "upperBoundMap", "min")
    form.op.attributes["step"] = int(read_integer(form).value) if form.accept("step") else 1
    carried = _iter_args(form)
    form.body([variable, *carried], [INDEX, *form.op.result_types])


def _affine_bound(form: Form, attribute: str, keyword: str) -> None:
    has_keyword = form.accept(keyword)
    if form.sees("%"):
        form.add([value(form)])
        form.op.attributes[attribute] = AffineMap(1, [[0]])
    elif form.sees(("#", "affine_map")):
        form.op.attributes[attribute] = form.aliases.attribute(form)
        form.add(names := form.map_operands())
        bound = form.op.map(attribute)
        form.op.require(len(names) == bound.inputs, f"{bound.inputs} values for the map of its bound")
        form.op.require(
            has_keyword or len(bound.results) == 1, f"`{keyword}` before a map of several results"
        )
    else:
        form.op.attributes[attribute] = AffineMap(0, [[read_integer(form)]])


def _iter_args(form: Form) -> list[str]:
    if not form.accept("iter_args"):
        return []
    carried, initial = form.assignments()
    form.op.result_types = form.arrow_types()
    form.add(initial, form.op.result_types)
    return carried


def affine_parallel(form: Form) -> None:
    variables = form.listed("(", value)
    for keyword, side, extremum in (("=", "lower", "max"), ("to", "upper", "min")):
        form.expect(keyword)
        _parallel_bounds(form, side, extremum)
    form.op.attributes["steps"] = [1] * len(variables)
    if form.accept("step"):
        form.op.attributes["steps"] = [int(step.value) for step in form.listed("(", read_integer)]
    form.op.attributes["reductions"] = (
        form.listed("(", form.aliases.attribute) if form.accept("reduce") else []
    )
    form.op.result_types = form.arrow_types()
    form.body(variables, [INDEX] * len(variables))


def _parallel_bounds(form: Form, side: str, extremum: str) -> None:
    names: list[str] = []

    def group(cursor: Cursor) -> list[Formula]:
        if cursor.accept(extremum):
            return cursor.listed("(", lambda inner: form.formula(inner, names))
        return [form.formula(cursor, names)]

    groups = form.listed("(", group)
    form.op.attributes[f"{side}BoundsGroups"] = [len(formulas) for formulas in groups]
    form.op.attributes[f"{side}BoundsMap"] = AffineMap(
        len(names), [f for formulas in groups for f in formulas]
    )
    form.add(names)


def conditional(form: Form) -> None:
    if form.op.name == "affine.if":
        form.op.attributes["condition"] = form.aliases.attribute(form)
        form.add(form.map_operands())
    else:
        form.add([value(form)], I1)
    form.op.result_types = form.arrow_types()
    form.body()
    if form.accept("else"):
        form.body()


def scf_for(form: Form) -> None:
    if form.accept("unsigned"):
        form.op.attributes["unsignedCmp"] = True
    variable = value(form)
    bounds = [form.expect(keyword) and value(form) for keyword in ("=", "to", "step")]
    carried = _iter_args(form)
    type = form.type() if form.accept(":") else INDEX
    form.op.operands[:0] = [(bound, type) for bound in bounds]
    form.body([variable, *carried], [type, *form.op.result_types])


def scf_while(form: Form) -> None:
    carried, initial = form.assignments() if form.sees("(") else ([], [])
    form.body(carried, form.signature(initial))
    form.expect("do")
    form.body()


def scf_condition(form: Form) -> None:
    form.add(form.listed("(", value), I1)
    terminator(form)


def scf_parallel(form: Form) -> None:
    variables = form.listed("(", value)
    for keyword in ("=", "to", "step"):
        form.expect(keyword)
        form.add(form.listed("(", value), [INDEX] * len(variables))
    initial = form.listed("(", value) if form.accept("init") else []
    form.op.result_types = form.arrow_types()
    form.add(initial, form.op.result_types)
    form.body(variables, [INDEX] * len(variables))


def scf_reduce(form: Form) -> None:
    if form.sees("("):
        form.typed_values(form.inside("("))
        form.separated(lambda _: form.body())


def scf_forall(form: Form) -> None:
    variables = form.listed("(", value)
    if form.expect("in", "=") == "in":
        form.op.attributes |= {"staticLowerBound": [0] * len(variables), "staticStep": [1] * len(variables)}
        form.mixed("staticUpperBound", "(")
    else:
        form.mixed("staticLowerBound", "(")
        form.expect("to")
        form.mixed("staticUpperBound", "(")
        form.expect("step")
        form.mixed("staticStep", "(")
    form.body(variables, [INDEX] * len(variables))


def plain_region(form: Form) -> None:
    form.accept("no_inline")
    form.op.result_types = form.arrow_types()
    form.body()


def assertion(form: Form) -> None:
    form.add([value(form)], I1)
    form.expect(",")
    form.op.attributes["msg"] = form.aliases.attribute(form)
