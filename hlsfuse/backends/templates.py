"""Jinja templates, which lie beside the code that fills them, as `NAME.jinja`."""

import re
import shlex
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2 import Environment


def render(package: str, template: str, /, **values: object) -> str:
    """The filters `shell` and `tcl` make one word of any text."""
    return _environment(package).get_template(f"{template}.jinja").render(values)


@cache
def _environment(package: str) -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(package, ""),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {"shell": shlex.quote, "tcl": _tcl_word}
    return environment


def _tcl_word(text: str) -> str:
    return re.sub(r'[ \t"$;\[\\\]{}]', r"\\\g<0>", text).replace("\n", r"\n").replace("\r", r"\r") or "{}"
