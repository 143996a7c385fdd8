"""The places in a user's source at which rewritten code reports to the recorder."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from workbench.engine.plan.captions import Code
from workbench.io.secrets import mask
from workbench.stepping.syntax.secret_literals import Cover, covers_in


class Point(NamedTuple):
    line: int
    offset: int
    """In bytes of UTF-8, as syntax trees count."""


def masked_lines(text: str) -> str:
    """One by one, so that each keeps its number."""
    return "\n".join(map(mask, text.split("\n")))


@dataclass(eq=False)
class SourceFile:
    """A file or a cell, as it was when its code was loaded."""

    name: str
    text: str

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def masked(self) -> str:
        return "\n".join(self._shown(line) for line in range(1, len(self.lines) + 1))

    def code(self, start: Point, end: Point) -> Code:
        """Its characters are counted in the masked text."""
        lines = [self._shown(line) for line in range(start.line, end.line + 1)]
        first, last = self._character(start), self._character(end)
        lines[-1] = lines[-1][:last]
        lines[0] = lines[0][first:]
        return Code("\n".join(lines), self.name, start.line, first, end.line, last)

    def link_after(self, end: Point) -> Point:
        """Where the `.name` or `[key]` begins that follows the expression which ends here."""
        line, offset = end
        while True:
            rest = self.lines[line - 1].encode()[offset:].partition(b"#")[0]
            if link := rest.lstrip(b") \t\\"):
                return Point(line, offset + len(rest) - len(link))
            line, offset = line + 1, 0

    def _character(self, point: Point) -> int:
        return len(self._shown(*point))

    def _shown(self, line: int, offset: int | None = None) -> str:
        """A line, or the start of one, with its secrets masked."""
        text = self.lines[line - 1].encode()[:offset]
        for start, stop, cover in self._covers.get(line, ()):
            if offset is None or start < offset:
                text = text[:start] + cover + text[stop:]
        return mask(text.decode())

    @cached_property
    def _covers(self) -> dict[int, list[Cover]]:
        return covers_in(self.text)


@dataclass(eq=False)
class Site:
    """An expression or a statement."""

    file: SourceFile
    start: Point
    end: Point
    name: str = ""
    """Of the variable, attribute or method; an operator's is that of its method, as `add`."""
    subject: "Site | None" = None
    """What is left of the dot, the bracket or the operator."""
    arguments: tuple[tuple[str, "Site"], ...] = ()
    """Each with its keyword, which may be empty, `*` or `**`."""
    parts: tuple["Site", ...] = ()
    """The sites inside an expression that is no operation, or a statement's targets."""
    owner: "Site | None" = None
    """For an argument, its call; for a target, the value that is assigned."""
    variable: str = ""
    """The name that is assigned this very value."""
    binds: tuple[str, ...] = ()
    """The variables that it sets. On an expression: the one that its chain ends up in."""
    mentions: tuple[str, ...] = ()
    """For a statement: every variable in it. For a comprehension: those of its other clauses."""
    changes: tuple[str, ...] = ()
    """For an `if` or a loop: the variables that it may set or add to, and `return` if it may."""
    guards: tuple["Site", ...] = ()
    """The `if` statements around it."""
    is_needed: bool = True
    """Whether an operation takes its value. If none does, holding it would delay its end."""
    depth: int = 0
    """For a statement: the number of loops around it."""
    flag: str = ""
    """For a loop: the hook that it asks before each iteration, whether that one is recorded."""

    @property
    def code(self) -> Code:
        return self.file.code(self.start, self.end)

    @property
    def label(self) -> str:
        """Its text, on one line."""
        return " ".join(self.code.text.split())
