"""Every public name: what the packages export, and the members of what those give back.

It reads source, since an attribute's docstring and the types in quotes are not kept at run time.
"""

import ast
import inspect
import re
from enum import Enum
from functools import cache, cached_property
from importlib import import_module
from pkgutil import walk_packages
from types import FunctionType

import workbench

PACKAGES = ("", ".timeseries", ".records", ".assets", ".checks", ".plots", ".demo")
# These have a docstring, but what they give is the engine's own business.
LEADS_INSIDE = {
    "Diff.alignment",
    "FileSource.parts",
    "Replay.preview",
    "StepRecord.alignment",
    "StepRecord.on_demand",
    "StepRecord.snapshot",
}
METHODS = (FunctionType, classmethod, staticmethod, property, cached_property)


def is_ours(value):
    return getattr(value, "__module__", "").partition(".")[0] == "workbench"


@cache
def modules():
    found = walk_packages(workbench.__path__, "workbench.")
    return [workbench, *(import_module(m.name) for m in found if "__main__" not in m.name)]


@cache
def syntax_of(module):
    return ast.parse(inspect.getsource(import_module(module)))


@cache
def definition_of(value):
    """The last of that name, which follows any overloads."""
    nodes = syntax_of(value.__module__).body
    return [None, *(node for node in nodes if getattr(node, "name", "") == value.__name__)][-1]


@cache
def homes_of_imports(module):
    return {
        alias.asname or alias.name: (node.module, alias.name)
        for node in ast.walk(syntax_of(module))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("workbench")
        for alias in node.names
    }


def classes_named_in(annotation, module):
    for word in re.findall(r"\w+", ast.unparse(annotation)) if annotation else ():
        home, name = homes_of_imports(module).get(word, (module, word))
        if inspect.isclass(value := getattr(import_module(home), name, None)) and is_ours(value):
            yield value


def assignments(body, prefix=""):
    for node, following in zip(body, [*body[1:], None], strict=True):
        if isinstance(node, ast.Assign | ast.AnnAssign):
            target = ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
            said = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
            for name in re.findall(rf"(?:^|[( ]){prefix}(\w+)(?=$|[,)])", target):
                yield name, getattr(node, "annotation", None), said and following.value.value


@cache
def own_members(cls):
    """The name, annotation and docstring of each member that the class's body makes."""
    body = definition_of(cls).body
    members = list(assignments(body))
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            members.append((node.name, node.returns, ast.get_docstring(node)))
            members += assignments(node.body, r"self\.") if node.name == "__init__" else ()
    return members


def is_documented(cls, name):
    """Here or in a base. An attribute may also be a described field, or be named by its class."""
    is_method = isinstance(inspect.getattr_static(cls, name, None), METHODS)
    for base in cls.__mro__:
        field = vars(base).get("__pydantic_fields__", {}).get(name)
        if not is_ours(base):
            found = name in vars(base)
        else:
            said = "" if is_method else ast.get_docstring(definition_of(base)) or ""
            found = re.search(rf"`{name}\b", said) or any(
                doc for own, _, doc in own_members(base) if own == name
            )
        if found or (field and field.description):
            return True
    return False


def exported():
    """By dotted name. A module without `__all__` exports what it defines."""
    waiting = [import_module(f"workbench{package}") for package in PACKAGES]
    for module in waiting:
        home = module.__name__
        yield home, module
        own = [n for n, value in vars(module).items() if getattr(value, "__module__", "") == home]
        for name in getattr(module, "__all__", [name for name in own if name[0] != "_"]):
            if inspect.ismodule(value := getattr(module, name)):
                waiting.append(value)
            else:
                yield f"{home}.{name}", value


def has_docstring(value):
    # A dataclass without one is given its signature as one.
    return bool(
        ast.get_docstring(definition_of(value)) if inspect.isclass(value) else value.__doc__
    )


def public_names():
    """Whether each has a docstring, by dotted name."""
    names, classes, seen = {}, [], set()
    for name, value in exported():
        names[name] = has_docstring(value)
        if inspect.isclass(value):
            classes.append(value)
        elif inspect.isfunction(value) and (node := definition_of(value)):
            classes += classes_named_in(node.returns, value.__module__)
    for cls in classes:
        if cls.__name__[0] == "_" or not definition_of(cls):
            continue
        names[f"{cls.__module__}.{cls.__name__}"] = has_docstring(cls)
        for base in (b for b in cls.__mro__ if is_ours(b) and b not in seen):
            seen.add(base)
            is_view = base.__module__.startswith("workbench.widgets")
            for name, annotation, _ in () if issubclass(base, Enum) else own_members(base):
                # A view's `ask_` methods, and all that its members give, serve its front end.
                is_public = not name.startswith(("_", "ask_"))
                if is_public:
                    names[f"{base.__module__}.{base.__name__}.{name}"] = is_documented(cls, name)
                leads_inside = is_view or f"{base.__name__}.{name}" in LEADS_INSIDE
                if (is_public or name == "__getitem__") and not leads_inside:
                    classes += classes_named_in(annotation, base.__module__)
    return names
