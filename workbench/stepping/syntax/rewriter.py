"""Rewriting a syntax tree so that it shows each value to the recorder, and does all else itself.

`df.dropna()` becomes `H.called(2, H.callee(2, H.value(1, df).dropna)())`. Every hook returns what
it is given, and every operation still runs in the user's own frame, with no further variable.
That keeps tracebacks, stack levels, `locals()` and reference counts as they are in a plain run.
"""

import ast
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from typing import Any, TypeVar

from workbench.stepping.syntax.sites import Point, Site, SourceFile

N = TypeVar("N", bound=ast.AST)
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp

_OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.Mod: "mod",
    ast.FloorDiv: "floordiv",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
}
ADDING = ("append", "appendleft", "add", "extend", "insert", "update", "setdefault", "put", "write")
"""The methods by which a container takes something in."""
_MOST_METHOD_ARGUMENTS = 29
"""With more, CPython compiles a method call as it does any other."""


class Rewriter:
    """Functions and classes that the code defines stay as they are, until they are called."""

    def __init__(self, file: SourceFile, hooks: Callable[[], ast.expr]) -> None:
        self.file, self._hooks = file, hooks
        self.sites: list[Site] = []
        self.statements: list[Site] = []
        self._numbers: dict[Site, int] = {}
        self._loops: list[Site] = []
        self._guards: tuple[Site, ...] = ()

    def module(self, body: list[ast.stmt]) -> list[ast.stmt]:
        return [rewritten for statement in body for rewritten in self._statement(statement)]

    def function(self, body: list[ast.stmt], parameters: Sequence[str]) -> list[ast.stmt]:
        body = body[1:] if body[1:] and _is_literal(body[0]) else body
        site = self._site(body[0], binds=tuple(parameters))
        began = self._say("began", site, body[0], *_loads(parameters))
        return [began, *self.module(body), self._say("returned", site, None, ast.Constant(None))]

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        site = self._site(node, depth=len(self._loops), mentions=_names(node, ast.expr_context))
        self.statements.append(site)
        match node:
            case ast.Expr() if not _is_literal(node):
                # It stays one expression, since a notebook shows the value of the last.
                node.value = self._wrap("discarded", site, self._inside(node.value, []))
                return [node]
            case ast.Return():
                value = node.value or _at(ast.Constant(None), node)
                value, site.subject = self._watched(value)
                node.value = self._wrap("returned", site, value)
                return [node]
            case ast.Assign() | ast.AnnAssign() if node.value:
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                node.value, site.subject = self._watched(node.value)
                self._targets(site, targets)
            case ast.Delete():
                self._targets(site, node.targets)
            case ast.AugAssign():
                return self._augmented(node, site)
            case ast.For() | ast.AsyncFor() | ast.While():
                return self._loop(node, site)
            case ast.If():
                site.end, site.changes = _end(node.test), _changed(node)
                node.test = self._tested(node.test, site)
                node.body = self._branch(node.body, site)
                skipped = [] if node.orelse else [self._say("skipped", site, None)]
                node.orelse = self._branch(node.orelse, site) + skipped
                if self._loops and any(
                    type(n) in (ast.Break, ast.Continue) for n in ast.walk(node)
                ):
                    site.changes += self._loops[-1].changes
                    self._guards += (site,)  # Of the rest of the loop's body.
                return [node]
            case ast.Match():
                site.end, site.changes = _end(node.subject), _changed(node)
                node.subject = self._tested(node.subject, site)
                for case in node.cases:
                    case.body = self._branch(case.body, site)
                return [node]
            case ast.With() | ast.AsyncWith():
                site.end = _end(node.items[-1].context_expr)
                node.body = [*self._entering(node.items), *self.module(node.body)]
            case ast.Try() | ast.TryStar():
                self.statements.pop()
                node.body, node.orelse = self.module(node.body), self.module(node.orelse)
                for handler in node.handlers:
                    handler.body = self._handling(handler.body, site)
                node.finalbody = node.finalbody and self._handling(node.finalbody, site)
                return [node]
            case _:
                return [node]
        return [node, self._say("ended", site, None, *_loads(site.binds))]

    def _tested(self, test: ast.expr, site: Site) -> ast.expr:
        parts: list[Site] = []
        test = self._inside(test, parts)
        site.parts = tuple(parts)
        return test

    def _branch(self, body: list[ast.stmt], site: Site) -> list[ast.stmt]:
        around, self._guards = self._guards, (*self._guards, site)
        body, self._guards = self.module(body), around
        return [self._say("branched", site, None), *body]

    def _entering(self, items: list[ast.withitem]) -> Iterator[ast.stmt]:
        for item in items[-1:]:
            if item.optional_vars and (names := _names(item.optional_vars, ast.Store)):
                site = self._site(
                    item.context_expr, name="unpack", binds=names, depth=len(self._loops)
                )
                item.context_expr, site.subject = self._watched(item.context_expr)
                site.subject.is_needed = False
                yield self._say("ended", site, None, *_loads(names))

    def _handling(self, body: list[ast.stmt], site: Site) -> list[ast.stmt]:
        return [self._say("caught", site, body[0]), *self.module(body)]

    def _targets(self, site: Site, targets: Sequence[ast.expr]) -> None:
        site.binds = tuple(name for target in targets for name in _names(target, ast.Store))
        site.name = "unpack" * any(isinstance(each, ast.Tuple | ast.List) for each in targets)
        stores = (each for each in targets if isinstance(each, ast.Subscript | ast.Attribute))
        site.parts = tuple(self._access(target) for target in stores)
        if (chain := site.subject) and isinstance(targets[0], ast.Name):
            chain.variable = targets[0].id
        while chain and not site.name:
            chain.binds, chain = site.binds[:1], chain.subject

    def _augmented(self, node: ast.AugAssign, site: Site) -> list[ast.stmt]:
        site.name = _OPERATORS[type(node.op)]
        node.value, operand = self._watched(node.value)
        site.arguments = (("", operand),)
        if not isinstance(node.target, ast.Name):
            site.parts = (self._access(node.target),)
            return [node, self._say("augmented", site, None, ast.Constant(None))]
        site.binds = (node.target.id,)
        before, site.subject = self._watched(_at(ast.Name(node.target.id, ast.Load()), node.target))
        after = self._say("augmented", site, None, *_loads(site.binds))
        return [self._say("augmenting", site, node.target, before), node, after]

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While, site: Site) -> list[ast.stmt]:
        """It holds its body twice, and takes the plain one once it is no longer recorded."""
        site.flag, site.changes = f"loop{self._numbers[site]}", _changed(node)
        plain = [_Undeclared().visit(deepcopy(statement)) for statement in node.body]
        head: list[ast.stmt] = []
        if isinstance(node, ast.While):
            site.end = _end(node.test)
            site.parts = (self._site(node.test, mentions=_names(node.test, ast.Load)),)
            head.append(self._say("looping", site, node, ast.Constant(None)))
        else:
            site.end, site.binds = _end(node.iter), _names(node.target, ast.Store)
            node.iter, site.subject = self._watched(node.iter)
            node.iter = self._wrap("looping", site, node.iter)
        guards = self._guards
        self._loops.append(site)
        # On the line that runs next or has just run, so that a debugger stops no more often.
        at = node.body[0] if isinstance(node, ast.While) else node
        node.body = [_line_of(ast.If(self._turn(site, at), self.module(node.body), plain), at)]
        self._loops.pop()
        self._guards = guards
        node.orelse = self.module(node.orelse)
        return [*head, node, self._say("ended", site, None)]

    def _turn(self, site: Site, at: ast.AST) -> ast.expr:
        flags = [ast.Attribute(self._hooks(), site.flag, ast.Load()) for _ in range(2)]
        bind = self._hook("iterated", site, *_loads(site.binds))
        return _line_of(ast.BoolOp(ast.And(), [flags[0], ast.Call(flags[1], [], []), bind]), at)

    def _watched(self, node: ast.expr, hook: str = "value") -> tuple[ast.expr, Site]:
        """The expression, such that the recorder learns its value, and its site."""
        if found := self._operation(node):
            return found
        site = self._site(node, name=node.id if isinstance(node, ast.Name) else "")
        parts: list[Site] = []
        node = self._children(node, parts)
        site.parts = tuple(parts)
        return self._wrap("awaited" if isinstance(node, ast.Await) else hook, site, node), site

    def _inside(self, node: ast.expr, parts: list[Site]) -> ast.expr:
        """For a value that nothing needs. To wrap `a and b` would test `a` twice in an `if`."""
        wrapped = isinstance(node, ast.Name | ast.Await)
        if found := self._watched(node) if wrapped else self._operation(node):
            found[1].is_needed = False
            parts.append(found[1])
            return found[0]
        return self._children(node, parts)

    def _children(self, node: ast.expr, parts: list[Site]) -> ast.expr:
        if isinstance(node, ast.Lambda | Comprehension):
            return node
        for name, child in ast.iter_fields(node):
            if isinstance(child, ast.expr) and name != "target":
                setattr(node, name, self._inside(child, parts))
            elif isinstance(child, list):
                child[:] = [self._inside(c, parts) if isinstance(c, ast.expr) else c for c in child]
        return node

    def _operation(self, node: ast.expr) -> tuple[ast.expr, Site] | None:
        if _is_literal(node):
            return None
        match node:
            case ast.Call():
                return self._call(node)
            case ast.Attribute() | ast.Subscript():
                site = self._access(node)
                return self._wrap("attribute" if site.name else "item", site, node), site
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                return self._comprehension(node)
            case ast.NamedExpr():
                site = self._site(node, binds=(node.target.id,))
                node.value, site.subject = self._watched(node.value)
                return self._wrap("named", site, node), site
            case ast.BinOp():
                site = self._site(node, name=_OPERATORS[type(node.op)])
                node.left, site.subject = self._watched(node.left)
                node.right, right = self._watched(node.right)
                site.arguments = (("", right),)
            case ast.Compare(ops=[operator]) if type(operator) in _OPERATORS:
                site = self._site(node, name=_OPERATORS[type(operator)])
                node.left, site.subject = self._watched(node.left)
                node.comparators[0], right = self._watched(node.comparators[0])
                site.arguments = (("", right),)
            case ast.UnaryOp() if type(node.op) in _OPERATORS:
                site = self._site(node, name=_OPERATORS[type(node.op)])
                node.operand, site.subject = self._watched(node.operand)
            case _:
                return None
        return self._wrap("operated", site, node), site

    def _access(self, node: ast.Attribute | ast.Subscript) -> Site:
        site = self._site(node, name=getattr(node, "attr", ""))
        node.value, site.subject = self._watched(node.value)
        if isinstance(node, ast.Subscript):
            if isinstance(node.ctx, ast.Store):
                node.value = self._wrap("storing", site, node.value)
            node.slice = self._argument(site, "", node.slice)
        return site

    def _argument(self, call: Site, keyword: str, node: ast.expr) -> ast.expr:
        may_be_function = isinstance(node, ast.Attribute | ast.Call | ast.Subscript | ast.DictComp)
        node, site = self._watched(node, "argument")
        if may_be_function and call.subject:
            node = self._wrap("offered", site, node)
        site.owner = call
        call.arguments += ((keyword, site),)
        return node

    def _call(self, node: ast.Call) -> tuple[ast.expr, Site]:
        site, function = self._site(node), node.func
        if isinstance(function, ast.Attribute):
            site.name = function.attr
            function.value, site.subject = self._watched(function.value)
        elif not isinstance(function, ast.Name):
            function = self._inside(function, [])
        node.func = self._wrap("callee", site, function)
        for at, given in enumerate(node.args):
            if isinstance(given, ast.Starred):
                given.value = self._argument(site, "*", given.value)
            else:
                node.args[at] = self._argument(site, "", given)
        for named in node.keywords:
            named.value = self._argument(site, named.arg or "**", named.value)
        called = self._wrap("called", site, node)
        keywords = [keyword for keyword, _ in site.arguments]
        simple = len(keywords) <= _MOST_METHOD_ARGUMENTS and not {"*", "**"} & {*keywords}
        if site.name and simple and function.end_lineno != node.lineno:
            # CPython places a method's call on the line of its name, but no longer sees one here.
            line, offset = _end(function)
            node.lineno, node.col_offset = line, max(0, offset - len(site.name))
        return called, site

    def _comprehension(self, node: Comprehension) -> tuple[ast.expr, Site]:
        site = self._site(node, mentions=_names(node, ast.Load))
        first, field = node.generators[0], "value" if isinstance(node, ast.DictComp) else "elt"
        site.flag = f"loop{self._numbers[site]}"
        loop = self._site(node, flag=site.flag, binds=_names(first.target, ast.Store), owner=site)
        site.parts, loop.mentions = (loop,), site.mentions
        clauses = ast.Tuple([*first.ifs, *node.generators[1:]])  # type: ignore[list-item]
        own = {name for each in node.generators for name in _names(each.target, ast.Store)}
        site.mentions = tuple(name for name in _names(clauses, ast.Load) if name not in own)
        first.iter, loop.subject = self._watched(first.iter)
        first.iter = self._wrap("looping", loop, first.iter)
        plain = getattr(node, field)
        if not isinstance(plain, ast.Starred):
            element, part = self._watched(deepcopy(plain))
            loop.parts = (part,)
            choice = ast.IfExp(self._turn(loop, plain), self._wrap("yielded", loop, element), plain)
            setattr(node, field, _at(choice, plain))
        return self._wrap("collected", site, node), site

    def _site(self, node: Any, **fields: Any) -> Site:
        site = Site(self.file, Point(node.lineno, node.col_offset), _end(node), **fields)
        site.guards, self._numbers[site] = self._guards, len(self.sites)
        self.sites.append(site)
        return site

    def _hook(self, hook: str, site: Site, *values: ast.expr) -> ast.Call:
        method = ast.Attribute(self._hooks(), hook, ast.Load())
        return ast.Call(method, [ast.Constant(self._numbers[site]), *values], [])

    def _wrap(self, hook: str, site: Site, node: ast.expr) -> ast.expr:
        return _line_of(_at(self._hook(hook, site, node), node), node)

    def _say(self, hook: str, site: Site, at: ast.AST | None, *values: ast.expr) -> ast.stmt:
        """Without a place it is on no line, so that debuggers and coverage see no further one."""
        return _line_of(ast.Expr(self._hook(hook, site, *values)), at)


class _Undeclared(ast.NodeTransformer):
    """For the second copy of a body: a variable cannot be declared after it has been used."""

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Global | ast.Nonlocal):
            return _at(ast.Pass(), node)
        own_scope = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        return node if own_scope else self.generic_visit(node)


def _at(node: N, other: ast.AST) -> N:
    return ast.copy_location(node, other)


def _line_of(node: N, other: Any) -> N:
    """Put the parts of `node` that have no place yet at the start of `other`."""
    line, offset = (other.lineno, other.col_offset) if other else (-1, -1)
    pending: list[Any] = [node]
    while pending:
        part = pending.pop()
        if not hasattr(part, "lineno"):
            part.lineno, part.end_lineno = line, line
            part.col_offset, part.end_col_offset = offset, offset
        children = ast.iter_child_nodes(part)
        pending += [c for c in children if isinstance(c, ast.expr) and not hasattr(c, "lineno")]
    return node


def _end(node: Any) -> Point:
    return Point(node.end_lineno, node.end_col_offset)


def _loads(names: Sequence[str]) -> Iterator[ast.expr]:
    return (ast.Name(name, ast.Load()) for name in names)


def _names(node: ast.AST, context: type) -> tuple[str, ...]:
    """Those that are set leave out what a subscript in a target may set for itself."""
    if context is ast.Store and not isinstance(node, ast.Name):
        unpacked = isinstance(node, ast.Tuple | ast.List | ast.Starred)
        parts = ast.iter_child_nodes(node) if unpacked else ()
        return tuple(name for part in parts for name in _names(part, context))
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    return tuple(dict.fromkeys(name.id for name in names if isinstance(name.ctx, context)))


def _changed(statement: ast.stmt) -> tuple[str, ...]:
    found = []
    for node in ast.walk(statement):
        match node:
            case ast.Return():
                found.append("return")
            case ast.Name(name, ast.Store()) | ast.Subscript(ast.Name(name), _, ast.Store()):
                found.append(name)
            case ast.Call(ast.Attribute(ast.Name(name), method)) if method in ADDING:
                found.append(name)
            case ast.Call(ast.Attribute(ast.Name(name)), _, [*_, ast.keyword("inplace")]):
                found.append(name)
    return tuple(dict.fromkeys(found))


def _is_literal(node: ast.AST) -> bool:
    if isinstance(node, ast.Expr | ast.UnaryOp):
        return _is_literal(node.value if isinstance(node, ast.Expr) else node.operand)
    if isinstance(node, ast.BinOp):
        return _is_literal(node.right) and _is_literal(node.left)
    return isinstance(node, ast.Constant)
