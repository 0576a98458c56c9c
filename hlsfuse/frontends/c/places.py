"""C's objects as buffers, and the places and addresses within them.

A struct is split into its fields, so an array of structs is one buffer for each field. A pointer is never
data: which object it points into is known while lowering, and only its indices vary.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import reduce

from hlsfuse.errors import InputError
from hlsfuse.frontends.c.types import (
    Array,
    CType,
    Opaque,
    Pointer,
    Record,
    Scalar,
    Stream,
    are_related,
    extents,
    innermost,
)
from hlsfuse.frontends.c.variables import Variable, VariableBuilder
from hlsfuse.frontends.views import delinearize, index, linearize
from hlsfuse.ir.affine import Affine, constraint
from hlsfuse.ir.program import Access, Buffer, Const, Expr, Role
from hlsfuse.ir.types import I32, I64, Type

OPEN = 1 << 40  # an extent that `layout.py` has yet to find
_MAX_RANK = 8

Route = tuple[str | None, ...]  # from an object to a scalar in it: a field's name, or None for a subscript
Maker = Callable[[Route, Type, tuple[int, ...]], Buffer | Variable]


@dataclass(eq=False)
class PointerVariable:
    target: Variable  # a number in `Memory.targets`, so that it is known wherever a constant would be
    indices: list[Variable]


@dataclass(eq=False)
class Channel:
    """A stream, as the array of all that goes through it."""

    name: str
    items: Storage  # by count, and then by lane
    taken: Variable
    given: Variable
    lanes: tuple[int, ...]  # the shape of an array of streams
    depth: int  # as its type gives it, or 0
    loops: int  # how many are open where it is made
    data_depth: int
    packed: Scalar | None = None  # the word that holds a struct
    is_static: bool = False


@dataclass(eq=False)
class Storage:
    """An object or a field. `shape` holds its own dimensions, and not those of arrays around it."""

    name: str
    shape: tuple[int, ...]
    content: Buffer | Variable | dict[str, Storage] | PointerVariable | Channel
    on_write: Callable[[], None] | None = None  # given if it was taken to be constant
    outer: int = 0  # how many dimensions the arrays around it have

    def parts(self) -> list[Storage]:
        """Itself and its fields, at any depth."""
        fields = self.content.values() if isinstance(self.content, dict) else ()
        return [self, *(part for member in fields for part in member.parts())]

    def leaves(self) -> list[Buffer | Variable]:
        match self.content:
            case dict(fields):
                return [leaf for member in fields.values() for leaf in member.leaves()]
            case Channel(_, items):
                return items.leaves()
            case PointerVariable():
                return []
        return [self.content]

    def buffer_keys(self) -> list[str]:
        """What the builder calls its buffers."""
        return [leaf.name if isinstance(leaf, Buffer) else leaf.buffer for leaf in self.leaves()]


@dataclass(frozen=True)
class Place:
    """An lvalue. If it `is_flat`, its one index counts elements through all of the storage's dimensions."""

    type: CType
    storage: Storage
    outer: tuple[Expr, ...] = ()  # the indices of the arrays of structs around the storage
    indices: tuple[Expr, ...] = ()
    is_flat: bool = False


@dataclass(frozen=True)
class Address:
    place: Place | None  # None is the null pointer


@dataclass
class Memory:
    builder: VariableBuilder
    targets: list[Place] = field(default_factory=list)
    channels: list[Channel] = field(default_factory=list)
    uses: list[tuple[Storage, bool]] = field(default_factory=list)  # in order, and whether each writes

    def allocate(self, name: str, type: CType, make: Maker) -> Place:
        storage = self._storage(name, type, make, (), ())
        is_flat = not all(isinstance(extent, int) for extent in extents(type)[1:])
        return Place(type, storage, (), (index(0),) * is_flat, is_flat)

    def local(self, name: str, type: CType) -> Place:
        def make(route: Route, element: Type, shape: tuple[int, ...]) -> Buffer | Variable:
            label = leaf_name(name, route)
            return (
                self.builder.local(label, element, shape) if shape else self.builder.variable(label, element)
            )

        return self.allocate(name, type, make)

    def _storage(self, name: str, type: CType, make: Maker, route: Route, outer: tuple[int, ...]) -> Storage:
        lengths, element, builder = extents(type), innermost(type), self.builder
        shape = tuple(extent if isinstance(extent, int) else OPEN for extent in lengths)
        shape = (OPEN,) if OPEN in shape[1:] else shape
        route, whole = route + (None,) * len(shape), outer + shape
        match element:
            case Scalar():
                return Storage(name, shape, make(route, element.type, whole), outer=len(outer))
            case Record(is_union=True):
                first, member = element.fields[0]
                shared = self._storage(name, member, make, (*route, first), whole)
                return Storage(name, shape, {key: shared for key, _ in element.fields})
            case Record():
                parts = {
                    key: self._storage(f"{name}.{key}", member, make, (*route, key), whole)
                    for key, member in element.fields
                }
                return Storage(name, shape, parts, outer=len(outer))
            case Pointer(Opaque() as target) if target.name != "void":
                element = target
            case Pointer() if not whole:
                indices = [builder.variable(name, I64) for _ in range(_MAX_RANK)]
                return Storage(name, (), PointerVariable(builder.variable(f"{name}_array", I32), indices))
            case Pointer():
                element = Opaque("an array of pointers", "use an array of two dimensions, or of indices")
            case Stream() if OPEN not in whole:
                held = reduce(Array, reversed(whole), element.element)
                items = self._storage(name, Array(held, None), make, route[: len(route) - len(shape)], ())
                taken, given = (
                    builder.variable(f"{name}_{use}", I64, index(0)) for use in ("read", "written")
                )
                place = len(builder.loops), builder.data_depth
                self.channels.append(Channel(name, items, taken, given, whole, element.depth, *place))
                return Storage(name, shape, self.channels[-1])
            case Stream():
                element = Opaque("an array of streams of unknown length", f"declare it as {name}[LENGTH]")
        assert isinstance(element, Opaque)
        raise self.error(f"{name} is {element.name}, which is not supported", element.fix)

    def error(self, cause: str, fix: str) -> InputError:
        return InputError(cause, self.builder.position, fix)

    # From one place to another.

    def first(self, array: Place) -> Place:
        assert isinstance(array.type, Array)
        return replace(
            array, type=array.type.element, indices=array.indices + (index(0),) * (not array.is_flat)
        )

    def moved(self, place: Place, count: Expr) -> Place:
        """Pointer arithmetic."""
        builder, count = self.builder, self.builder.offset(count)
        if count == index(0):
            return place
        if not place.indices:  # one value, so any other count may only be compared
            place = replace(place, indices=(index(0),), is_flat=True)
        if place.is_flat:
            count = builder.apply("mul", count, self.elements(place.type))
        return replace(place, indices=(*place.indices[:-1], builder.apply("add", place.indices[-1], count)))

    def element(self, array: Place, position: Expr) -> Place:
        return self.moved(self.first(array), position)

    def member(self, record: Place, name: str) -> Place:
        assert isinstance(record.type, Record) and isinstance(record.storage.content, dict)
        if name not in record.storage.content:
            fix = "give each union or struct inside it a name, and cast it only to its own class"
            raise self.error(f"{record.storage.name} has no member {name} of its own", fix)
        return Place(dict(record.type.fields)[name], record.storage.content[name], self.indices(record))

    def flattened(self, place: Place) -> Place:
        """The same place, from which a pointer may run over the ends of rows."""
        shape = place.storage.shape
        if place.is_flat or not shape:
            return place
        indices = place.indices + (index(0),) * (len(shape) - len(place.indices))
        flat = linearize(self.builder, indices, [index(extent) for extent in shape[1:]])
        return replace(place, indices=(flat,), is_flat=True)

    def reinterpreted(self, place: Place, type: CType) -> Place:
        """What a pointer points to after a cast."""
        held, wanted = innermost(place.type), innermost(type)
        if type == place.type or not isinstance(wanted, Scalar | Record) or None in extents(type):
            return place
        if are_related(place.type, type):
            return replace(place, type=type)
        is_punned = isinstance(held, Scalar) and isinstance(wanted, Scalar)
        if held != wanted and not (is_punned and _width(held) == _width(wanted)):
            fix = "keep the element's type or its width, and pack or unpack with shifts"
            raise self.error(f"a pointer into {place.storage.name} is cast to another element type", fix)
        return replace(place if extents(type) == extents(place.type) else self.flattened(place), type=type)

    def elements(self, type: CType) -> Expr:
        count: Expr = index(1)
        for extent in extents(type):
            assert extent is not None
            count = self.builder.apply("mul", count, index(extent) if isinstance(extent, int) else extent)
        return count

    def distance(self, a: Place, b: Place) -> Expr:
        """`a - b`, for pointers."""
        if a.storage is not b.storage or a.outer != b.outer:
            cause = f"pointers into {a.storage.name} and {b.storage.name} are compared"
            raise self.error(cause, "compare indices; the arrays are taken not to overlap")
        if not a.storage.shape:
            return self.builder.apply("sub", *((*place.indices, index(0))[0] for place in (a, b)))
        if not a.is_flat and not b.is_flat and a.indices[:-1] == b.indices[:-1]:
            return self.builder.apply("sub", a.indices[-1], b.indices[-1])
        gap = self.builder.apply("sub", self.flattened(a).indices[0], self.flattened(b).indices[0])
        return self.builder.apply("div", gap, self.elements(a.type))

    def indices(self, place: Place) -> tuple[Expr, ...]:
        if not place.storage.shape:
            known = self.builder.raiser.unwrapped(place.indices[0]) if place.indices else Affine()
            if not known or not self.builder.raiser.proves(constraint(known, "==")):
                fix = "declare it as an array, or pass one"
                raise self.error(f"{place.storage.name} is one value, but is indexed as an array", fix)
            return place.outer
        inner = [index(extent) for extent in place.storage.shape[1:]]
        own = delinearize(self.builder, place.indices[0], inner) if place.is_flat and inner else place.indices
        return (*place.outer, *own)

    # Loads and stores.

    def load(self, place: Place) -> Expr:
        assert isinstance(place.type, Scalar)
        content, indices = place.storage.content, self.indices(place)
        self.uses.append((place.storage, False))
        if isinstance(content, Access):
            value = self.builder.read(content)
        else:
            assert isinstance(content, Buffer)
            value = _from_table(content, indices) or self.builder.load(content, indices)
        return self._as_bits_of(value, place.type.type)

    def store(self, place: Place, value: Expr) -> None:
        content = place.storage.content
        assert isinstance(content, Access | Buffer)
        self.uses.append((place.storage, True))
        if place.storage.on_write:
            place.storage.on_write()
        elif isinstance(content, Access):
            self.indices(place)
            self.builder.write(content, self._as_bits_of(value, content.type))
        else:
            self.builder.store(content, self.indices(place), self._as_bits_of(value, content.type))

    def _as_bits_of(self, value: Expr, type: Type) -> Expr:
        return value if value.type == type else self.builder.apply("bitcast", value, type=type)

    def load_address(self, place: Place) -> Address:
        pointer, name = place.storage.content, place.storage.name
        assert isinstance(pointer, PointerVariable)
        number = self.builder.known.get(pointer.target)
        if not isinstance(number, Const):
            fix = "point it into one array; to alternate between two, add a dimension of 2 and index that"
            raise self.error(f"it is not known here which array {name} points into", fix)
        if number.value < 0:
            return Address(None)
        target = self.targets[number.bits]
        values = tuple(map(self.builder.read, pointer.indices[: len(target.outer + target.indices)]))
        return Address(
            replace(target, outer=values[: len(target.outer)], indices=values[len(target.outer) :])
        )

    def held(self, pointer: Place) -> Place | None:
        """Where it points, if that is known."""
        content = pointer.storage.content
        number = self.builder.known.get(content.target) if isinstance(content, PointerVariable) else None
        return self.targets[number.bits] if isinstance(number, Const) and number.value >= 0 else None

    def store_address(self, place: Place, address: Address) -> None:
        pointer, builder, target = place.storage.content, self.builder, address.place
        assert isinstance(pointer, PointerVariable)
        if target is None:
            builder.write(pointer.target, Const.of(-1, I32))
            return
        if len(target.storage.shape) <= 1 and not isinstance(target.type, Array):
            target = replace(
                target, indices=target.indices or (index(0),), is_flat=True
            )  # it is the same place either way
        pattern = replace(
            target, outer=(index(0),) * len(target.outer), indices=(index(0),) * len(target.indices)
        )
        if pattern not in self.targets:
            self.targets.append(pattern)
        builder.write(pointer.target, Const(self.targets.index(pattern), I32))
        if len(target.outer + target.indices) > _MAX_RANK:
            raise self.error(f"a pointer goes through over {_MAX_RANK} dimensions", "index the array itself")
        for variable, value in zip(pointer.indices, target.outer + target.indices, strict=False):
            builder.write(variable, value)


def leaf_name(name: str, route: Route) -> str:
    return "_".join([name, *filter(None, route)])


def _width(type: CType) -> int | None:
    return type.type.width if isinstance(type, Scalar) else None


def _from_table(buffer: Buffer, indices: tuple[Expr, ...]) -> Const | None:
    if buffer.role is not Role.CONSTANT:
        return None
    flat = 0
    for position, extent in zip(indices, buffer.shape, strict=True):
        if not isinstance(position, Const) or position.bits >= extent:
            return None
        flat = flat * extent + position.bits
    return Const(buffer.contents[flat], buffer.type)
