"""What the parts of a config share: fixed keys, and one message with a line for the first fault."""

from collections.abc import Callable
from typing import Any, ClassVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainValidator,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from hlsfuse.errors import InputError
from hlsfuse.workflows.recipe import (
    unknown,
)
from hlsfuse.workflows.schema.document import Document, Location

NOTHING: tuple[object, ...] = (None, [], {}, "false", "False")
_EXPECTED = {
    "dict_type": "this takes keys with values, such as `{name: value}`",
    "tuple_type": "this takes a list, such as `[a, b]`",
    "list_type": "this takes a list, with `- ` before each entry",
    "bool_parsing": "this takes `true` or `false`",
    "bool_type": "this takes `true` or `false`",
    "string_type": "this takes a single value",
}


class KeyFault(InputError):
    """A fault of one key of the mapping that is being checked, so that its own line is named."""

    def __init__(self, key: str, error: InputError) -> None:
        super().__init__(error.cause, fix=error.fix)
        self.key = key


def located(check: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Lets `check` raise InputError. pydantic adds the location only to its own errors."""

    def validate(value: Any) -> Any:
        try:
            return check(value)
        except InputError as error:
            raise PydanticCustomError("hlsfuse", "{error}", {"error": error}) from None

    return validate


def single(value: object) -> str:
    if not isinstance(value, str):
        raise InputError("a value is missing" if value is None else "this takes a single value")
    return value


def one_of(choices: tuple[str, ...]) -> BeforeValidator:
    def check(value: object) -> object:
        if single(value) not in choices:
            raise unknown("value", str(value), choices)
        return value

    return BeforeValidator(located(check))


def read_with(reader: Callable[..., object], *limits: int) -> PlainValidator:
    return PlainValidator(located(lambda value: reader(single(value), *limits)))


class Section(BaseModel):
    """A mapping with fixed keys."""

    model_config = ConfigDict(frozen=True, defer_build=True)  # a job reads no config
    noun: ClassVar[str] = "key"
    optional: ClassVar[tuple[str, ...]] = ()  # keys for which an empty value or `false` asks for nothing

    @model_validator(mode="before")
    @classmethod
    def _validate_keys(cls, data: object) -> object:
        return located(cls.check_keys)({} if data is None else data)

    @classmethod
    def check_keys(cls, data: object) -> object:
        if not isinstance(data, dict):
            raise InputError(
                "this takes keys with values", fix=f"its keys are: {', '.join(cls.model_fields)}"
            )
        for key in data:
            if key not in cls.model_fields:
                raise KeyFault(key, unknown(cls.noun, key, cls.model_fields))
        return {key: v for key, v in data.items() if key not in cls.optional or v not in NOTHING}


def config_error(details: ErrorDetails, document: Document) -> InputError:
    location: Location = details["loc"]
    match details.get("ctx", {}).get("error"):
        case KeyFault() as fault:
            return InputError(fault.cause, document.position((*location, fault.key)), fault.fix)
        case InputError() as error:
            cause, fix = error.cause, error.fix
        case _ if details["type"] == "missing":
            return InputError(f"the key `{location[-1]}` is missing", document.position(location), "add it")
        case _ if details["input"] is None:
            cause, fix = "a value is missing", "give one, or leave the key out"
        case _:
            cause, fix = _EXPECTED.get(details["type"], details["msg"].lower()), None
    key = next(part for part in reversed(location) if isinstance(part, str))
    return InputError(f"{key}: {cause}", document.position(location), fix)
