"""Cuts definitions out of the user's files, as text.

What a definition needs is found by its words, and not by Clang's tree: that finds too much at times, but it
also sees through macros, templates, and code that the stub headers cannot type.
"""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path

from hlsfuse.frontends.c.nodes import Node
from hlsfuse.frontends.c.parsing import is_library_header
from hlsfuse.frontends.c.sources import Sources, is_definition
from hlsfuse.ir.callees import Excerpt

_NO_CODE = re.compile(r"""//(?:\\\r?\n|[^\r\n])*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'\s""", re.S)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)[ \t]*((?:\\\r?\n|[^\r\n])*)", re.M)
_REMOVABLE = ("FUNCTION_DECL", "FUNCTION_TEMPLATE", "VAR_DECL")
_CLASSES = ("STRUCT_DECL", "CLASS_DECL", "CLASS_TEMPLATE", "UNION_DECL", "ENUM_DECL")
_UNNAMED = ("CONSTRUCTOR", "DESTRUCTOR", "CONVERSION_FUNCTION")  # they run with no word to show it
_THE_LIBRARYS = re.compile(r"__\w+|U?INT\w*_(MIN|MAX|C)|NULL|NAN|INFINITY|AP_INT_MAX_W")
Span = tuple[int, int]


def words(text: str) -> set[str]:
    return set(re.findall(r"[A-Za-z_]\w*", _NO_CODE.sub(" ", text)))


class SourceText:
    """One file, a character for each byte. Clang's lines and columns hold in it, but not its offsets."""

    def __init__(self, path: str) -> None:
        data = Path(path).read_bytes()
        self.text = data.decode("latin-1").replace("\xef\xbb\xbf", "   ", data.startswith(b"\xef\xbb\xbf"))
        self._starts = [0, *accumulate(map(len, data.splitlines(keepends=True))), len(data)]
        self.code = _NO_CODE.sub(lambda found: re.sub(r"[^\r\n]", " ", found[0]), self.text)

    def span(self, node: Node) -> Span:
        """With the `;` that ends it."""
        first, last = node.cursor.extent.start, node.cursor.extent.end
        start, end = (self._starts[at.line - 1] + at.column - 1 for at in (first, last))
        line = self._starts[last.line - 1], self._starts[last.line]
        if "_Pragma" in self.code[slice(*line)]:  # Clang saw something longer in its place
            end = self.code.rfind("}", *line) + 1 or end
        before = re.search(r'extern\s*"C"\s*$', self.text[max(start - 40, 0) : start])
        after = re.compile(r"\s*;").match(self.code, end)
        return start - len(before[0] if before else ""), after.end() if after else end

    def line(self, offset: int) -> int:
        return len(self.text[:offset].encode("latin-1").splitlines()) + 1

    def replaced(self, changes: Iterable[tuple[Span, str]]) -> str:
        """A change inside an earlier one is left out."""
        pieces, done = [], 0
        for (start, end), text in sorted(changes, key=lambda change: (change[0][0], -change[0][1])):
            if start >= done:
                pieces += [self.text[done:start], text]
            done = max(done, end)
        return "".join([*pieces, self.text[done:]])


def readable(text: str) -> str:
    return text.encode("latin-1").decode("utf-8", "replace").replace("\r\n", "\n")


def vacated(function: Node) -> tuple[str, str]:
    """Its file, and that file's text with the function only declared. No text if a macro defines it."""
    source, path = SourceText(function.position.file), str(Path(function.position.file).resolve())
    (first, _), (start, end) = source.span(function), source.span(function.children[-1])
    if source.text[start : start + 1] != "{":
        return path, ""
    head = re.sub(r"\b(static|inline)\b", "", source.text[first:start])
    lines = "\n" * source.text.count("\n", start, end)
    return path, readable(source.replaced([((first, end), f"{head.rstrip(' ')};{lines}")]))


class Excerpts:
    def __init__(self, sources: Sources, replaced: Container[str] = ()) -> None:
        """A design defines the names in `replaced`, so their definitions are neither followed nor kept."""
        self._replaced = replaced
        self._sources, self._texts = sources, dict[str, SourceText]()
        self.declared: defaultdict[str, list[Node]] = defaultdict(list)
        for node in sources.declarations:
            self.declared[node.name].append(node)

    def source(self, path: str) -> SourceText:
        if path not in self._texts:
            self._texts[path] = SourceText(path)
        return self._texts[path]

    def written(self, node: Node) -> str:
        source = self.source(node.position.file)
        return source.text[slice(*source.span(node))]

    @cached_property
    def _uses(self) -> dict[str, set[str]]:
        """The words of each definition and macro, by its name. Those under "" are used without one."""
        uses: defaultdict[str, set[str]] = defaultdict(set)
        for name, nodes in self.declared.items():
            for node in nodes:
                is_unnamed = node.kind in _UNNAMED or re.match(r"operator\b", name)
                uses["" if is_unnamed else name] |= words(self.written(node))
        for file in (*self._sources.files, *self._sources.headers):
            for found in _DIRECTIVE.finditer(self.source(str(file)).code):
                if found[1] == "define" and (name_first := re.match(r"\w+", found[2])):
                    uses[name_first[0]] |= words(found[2])
        for name, value in self._given_macros():
            uses[name.partition("(")[0]] |= words(value or "")
        return uses

    def reach(self, names: Iterable[str]) -> set[str]:
        """The names that these may use, at any depth, and themselves."""
        found, waiting = set[str](), ["", *names]
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                waiting += () if name in self._replaced else self._uses.get(name, ())
        return found

    def excerpt(self, names: Sequence[str], files: Sequence[Path] = ()) -> Excerpt:
        """The files that define them, with their headers written in, and without what they don't need."""
        sources, needed = self._sources, self.reach(names)
        files = list(files) or self._homes(names, needed)
        # What stays in any case, such as a method, needs its names too.
        while not (rest := self._bare_words(files, needed)) <= needed:
            needed = self.reach(needed | rest)
        includes: dict[str, None] = {}
        once: set[str] = set()
        given = self._given_macros()
        parts = [f"#undef {name}" if value is None else f"#define {name} {value}" for name, value in given]
        for file in files:
            included = sources.inclusions(file)
            forced = [path for (source, _), path in included.items() if not source]
            for path in (*forced, str(file)):
                parts.append(readable(self._inlined(path, included, needed, includes, once)))
            if file != files[-1]:
                parts += (f"#undef {name}" for name in _macros(self.source(str(file)).code))
        text = re.sub(r"\n\s*\n(\s*\n)+", "\n\n", "\n".join(parts)).strip()
        return Excerpt(tuple(includes), text, _macros(text), tuple(sorted(self._file_scope(needed, files))))

    def _homes(self, names: Sequence[str], needed: set[str]) -> list[Path]:
        """A definition in a header needs just one of the files that include it."""
        sources = self._sources
        defining = [node for name in needed for node in self.declared.get(name, ()) if is_definition(node)]
        homes = {sources.home(node) for node in defining if Path(node.position.file) in sources.files}
        for name in names:
            holders = [sources.home(node) for node in defining if node.name == name]
            homes.update(holders[:1] if homes.isdisjoint(holders) else ())
        return [file for file in sources.files if file in homes]

    def _given_macros(self) -> list[tuple[str, str | None]]:
        given: list[tuple[str, str | None]] = [*self._sources.options.defines.items()]
        for option, operand in pairwise(self._sources.cflags):
            name, has_value, value = operand.partition("=")
            if option in ("-D", "-U"):
                given.append((name, None if option == "-U" else value if has_value else "1"))
        return given

    def _unneeded(self, path: str, needed: set[str]) -> list[tuple[Span, str]]:
        """`int a, b;` goes only if neither is needed."""
        heads: dict[int, str] = {}
        source, spans = self.source(path), defaultdict[int, list[tuple[int, bool]]](list)
        for node in self._sources.declarations:
            if node.position.file == path and node.kind in _REMOVABLE and not _is_member(node):
                start, end = source.span(node)
                is_with_type = node.kind == "VAR_DECL" and "{" in source.code[start:end].partition("=")[0]
                is_needed = node.name in needed and node.name not in self._replaced
                spans[start].append((end, is_with_type or is_needed or "operator" in node.name))
                if node.name in self._replaced and node.kind != "VAR_DECL":
                    head = source.text[
                        start : source.span(node.children[-1])[0] if is_definition(node) else end
                    ]
                    heads[start] = head.rstrip("; \t\r\n") + ";"
        return [
            ((start, max(ends)[0]), heads.get(start, ""))
            for start, ends in spans.items()
            if not any(k for _, k in ends)
        ]

    def _bare_words(self, files: list[Path], needed: set[str]) -> set[str]:
        paths = {path for file in files for path in (str(file), *self._sources.inclusions(file).values())}
        texts = (self.source(path).replaced(self._unneeded(path, needed)) for path in paths)
        return set[str]().union(*(words(_DIRECTIVE.sub("", text)) for text in texts))

    def _inlined(
        self,
        path: str,
        included: dict[tuple[str, int], str],
        needed: set[str],
        includes: dict[str, None],
        once: set[str],
    ) -> str:
        source, changes = self.source(path), self._unneeded(path, needed)
        own = {header.name for header in self._sources.headers}
        for found in _DIRECTIVE.finditer(source.code):
            named = re.search(r'[<"]([^>"]+)[>"]', source.text[slice(*found.span())])
            if found[1] == "pragma" and found[2].strip() == "once":
                if path in once:
                    return ""
                once.add(path)
                changes.append((found.span(), ""))
            elif found[1] != "include":
                continue
            elif header := included.get((path, source.line(found.start()))):
                others = {place: file for place, file in included.items() if place[0] != path}
                changes.append((found.span(), self._inlined(header, others, needed, includes, once)))
            elif named and is_library_header(named[1]):
                if self._sources.has_vendor_headers or not named[1].startswith(("ap_", "hls_")):
                    includes[named[1]] = None
                changes.append((found.span(), ""))
            elif named and Path(named[1]).name in own:
                changes.append((found.span(), ""))
        return source.replaced(changes)

    def _file_scope(self, needed: set[str], files: list[Path]) -> set[str]:
        def visit(node: Node) -> Iterator[str]:
            is_type = node.kind in (*_CLASSES, "TYPEDEF_DECL", "ENUM_CONSTANT_DECL")
            if (is_type or node.name in needed) and node.name.isidentifier() and node.kind != "FIELD_DECL":
                yield node.name
            for child in node.children if node.kind in _CLASSES else ():
                yield from visit(child)

        tops = (node for file in files for node in self._sources.file_scope(file))
        return {name for node in tops for name in visit(node)}


def _is_member(node: Node) -> bool:
    return node.cursor.semantic_parent.kind.name in _CLASSES


def _macros(text: str) -> tuple[str, ...]:
    names = re.findall(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", text, re.M)
    return tuple(name for name in dict.fromkeys(names) if not _THE_LIBRARYS.fullmatch(name))
