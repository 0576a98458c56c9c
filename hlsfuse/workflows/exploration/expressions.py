"""A sweep's arithmetic: `lanes * rows <= 64`, `"{2 * lanes}"`. Python parses it, and never runs it."""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from hlsfuse.errors import InputError
from hlsfuse.workflows.recipe import BARE_STEPS

_MAX_LENGTH = 1000
_MAX_BITS = 256
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_CONSTANTS = {"true": True, "false": False, "null": None}
_FUNCTIONS: dict[str, Callable[..., Any]] = {"min": min, "max": max, "abs": abs}
_ARITHMETIC: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: lambda base, power: base**power if abs(power) <= _MAX_BITS else 2 ** (_MAX_BITS + 1),
}
_RELATIONS: dict[type[ast.AST], Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
_FIX = "use names, numbers, quoted text, + - * / // % **, comparisons, and, or, not, in, if, min, max and abs"

Values = Mapping[str, Any]
_Term = Callable[[Values], Any]


class Expression:
    def __init__(self, text: str) -> None:
        self.text, self.names = text.strip(), set[str]()
        if len(text) > _MAX_LENGTH:
            raise InputError(f"an expression holds at most {_MAX_LENGTH} characters", fix="split it")
        try:
            self._term = self._read(root := ast.parse(self.text, mode="eval").body)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise InputError(f"`{self.text}` is not an expression", fix=_FIX) from None
        self.is_list = isinstance(root, ast.List | ast.Tuple)

    def value(self, values: Values) -> Any:
        try:
            return self._term(values)
        except (TypeError, ArithmeticError) as error:
            given = ", ".join(f"{name}={values[name]}" for name in sorted(self.names))
            raise InputError(f"`{self.text}` has no value for {given}: {error}") from None

    def _read(self, node: ast.expr) -> _Term:
        match node:
            case ast.Constant(value=int() | float() | str() | None as constant):
                return lambda _: constant
            case ast.Name(word) if word in _CONSTANTS:
                return lambda _: _CONSTANTS[word]
            case ast.Name() | ast.Attribute() if re.fullmatch(r"[\w.]+", name := ast.unparse(node)):
                self.names.add(name)
                return operator.itemgetter(name)
            case ast.BinOp(op=op) if type(op) in _ARITHMETIC:
                left, right = self._read(node.left), self._read(node.right)
                return lambda values: _calculated(_ARITHMETIC[type(op)], left(values), right(values))
            case ast.UnaryOp(op=ast.USub() | ast.Not()):
                inner, is_not = self._read(node.operand), isinstance(node.op, ast.Not)
                return lambda values: not inner(values) if is_not else -inner(values)
            case ast.BoolOp():
                terms, join = list(map(self._read, node.values)), all if isinstance(node.op, ast.And) else any
                return lambda values: join(term(values) for term in terms)
            case ast.Compare(ops=ops) if all(type(op) in _RELATIONS for op in ops):
                sides = list(map(self._read, (node.left, *node.comparators)))
                links = list(zip((_RELATIONS[type(op)] for op in ops), sides, sides[1:], strict=False))
                return lambda values: all(holds(a(values), b(values)) for holds, a, b in links)
            case ast.IfExp():
                test, then, otherwise = map(self._read, (node.test, node.body, node.orelse))
                return lambda values: then(values) if test(values) else otherwise(values)
            case ast.List() | ast.Tuple():
                items = list(map(self._read, node.elts))
                return lambda values: [item(values) for item in items]
            case ast.Call(func=ast.Name(function), keywords=[]) if function in _FUNCTIONS:
                arguments = list(map(self._read, node.args))
                return lambda values: _FUNCTIONS[function](*(argument(values) for argument in arguments))
        raise InputError(f"an expression cannot hold `{ast.unparse(node)}`", fix=_FIX)


def _calculated(operation: Callable[[Any, Any], Any], left: object, right: object) -> int | float:
    if not isinstance(left, int | float) or not isinstance(right, int | float):
        raise TypeError("arithmetic takes numbers")
    if isinstance(result := operation(left, right), complex) or abs(result) > 2**_MAX_BITS:
        raise ArithmeticError("the result is out of range")
    return int(result) if result == int(result) else float(result)


expression = lru_cache(maxsize=4096)(Expression)


def placeholders(template: object) -> Iterator[Expression]:
    """Those of one value, not of the values inside it."""
    if isinstance(text := _unquoted(template), str):
        yield from map(expression, _PLACEHOLDER.findall(text))


def filled(template: object, values: Values) -> Any:
    """A text that is one placeholder becomes its value, which may be a list or a step."""
    match _unquoted(template):
        case str(text) if whole := _PLACEHOLDER.fullmatch(text):
            return expression(whole[1]).value(values)
        case str(text):
            return _PLACEHOLDER.sub(lambda found: str(expression(found[1]).value(values)), text)
        case dict() as mapping:
            return {key: filled(item, values) for key, item in mapping.items()}
        case list() as items:
            return [filled(item, values) for item in items]
    return template


def is_bare_step(entry: object) -> bool:
    return any(entry == {name: None} for name in BARE_STEPS)


def _unquoted(template: object) -> object:
    """Without its quotes, YAML reads `{lanes}` as a key with no value."""
    if isinstance(template, dict) and list(template.values()) == [None] and not is_bare_step(template):
        return f"{{{next(iter(template))}}}"
    return template
