"""The changes between two JSON Schemas.

One rule settles every case: a change is additive if each record that was valid still is, in a
column of the same type. Any other change is breaking.
"""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from workbench.records.catalog.compatibility.patterns import is_looser

Schema = Mapping[str, Any]

_LOWER = ("minLength", "minItems", "minProperties")
_UPPER = ("maxLength", "maxItems", "maxProperties")
_LIMITS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", *_LOWER, *_UPPER)
_NOTES = ("title", "description", "examples", "deprecated", "$defs", "$schema", "discriminator")
_WALKED = (
    *("type", "format", "default", "enum", "const", "pattern", "multipleOf", "uniqueItems"),
    *("properties", "required", "items", "prefixItems", "additionalProperties", "propertyNames"),
)


@dataclass
class SchemaDiff:
    old_root: Schema
    new_root: Schema
    breaking: list[str] = field(default_factory=list)
    additive: list[str] = field(default_factory=list)
    _visited: set[tuple[int, int]] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._compare(self.old_root, self.new_root, "")

    def _note(self, path: str, text: str, *, additive: bool = False) -> None:
        (self.additive if additive else self.breaking).append(f"{path or 'record'}: {text}")

    def _compare(self, old: Schema, new: Schema, path: str) -> None:
        before, after = list(_members(old, self.old_root)), list(_members(new, self.new_root))
        was_nullable, is_nullable = (
            any(member.get("type") == "null" for member in side) for side in (before, after)
        )
        if was_nullable != is_nullable:
            text = "may now be null" if is_nullable else "may no longer be null"
            self._note(path, text, additive=is_nullable)
        before, after = (
            sorted((member for member in side if member.get("type") != "null"), key=_signature)
            for side in (before, after)
        )
        was, now = (" | ".join(map(_signature, side)) or "null" for side in (before, after))
        if was != now:
            self._note(path, f"type changed from {was} to {now}")
            return
        for old_member, new_member in zip(before, after, strict=True):
            self._compare_values(old_member, new_member, path)
            self._compare_limits(old_member, new_member, path)
            self._compare_pattern(old_member.get("pattern"), new_member.get("pattern"), path)
            self._compare_fields(old_member, new_member, path)
            self._compare_contents(old_member, new_member, path)

    def _compare_fields(self, old: Schema, new: Schema, path: str) -> None:
        before, after = old.get("properties", {}), new.get("properties", {})
        if before and after:
            # A model that holds itself, or is used twice, is compared where it first appears.
            if (id(before), id(after)) in self._visited:
                return
            self._visited.add((id(before), id(after)))
        for name in {**before, **after}:
            where = f"{path}.{name}" if path else name
            was_required, required = (name in side.get("required", ()) for side in (old, new))
            if name not in after:
                self._note(where, "field removed")
            elif name not in before:
                kind = "required" if required else "optional"
                self._note(where, f"{kind} field added", additive=not required)
            else:
                was, now = (_shown(side[name], "default") for side in (before, after))
                if was_required != required:
                    text = "is now required" if required else "is now optional"
                    self._note(where, text, additive=not required)
                elif was != now:
                    self._note(where, f"default changed from {was} to {now}", additive=True)
                self._compare(before[name], after[name], where)

    def _compare_contents(self, old: Schema, new: Schema, path: str) -> None:
        parts = {"items": "[]", "additionalProperties": "{}", "propertyNames": "{key}"}
        for keyword, suffix in parts.items():
            before, after = old.get(keyword, True), new.get(keyword, True)
            if isinstance(before, Mapping) and isinstance(after, Mapping):
                self._compare(before, after, path + suffix)
            elif before != after:
                looser = before is False or (keyword == "propertyNames" and after is True)
                self._note(path, f"{keyword} changed", additive=looser)
        before, after = old.get("prefixItems", ()), new.get("prefixItems", ())
        if len(before) != len(after):
            self._note(path, f"holds {len(after)} items in place of {len(before)}")
        for position, (old_item, new_item) in enumerate(zip(before, after, strict=False)):
            self._compare(old_item, new_item, f"{path}[{position}]")

    def _compare_values(self, old: Schema, new: Schema, path: str) -> None:
        before, after = _allowed(old), _allowed(new)
        if before is None or after is None:
            # Readers may rely on the list being complete, so its removal breaks them too.
            if before != after:
                self._note(path, "enum added" if before is None else "enum removed")
            return
        if lost := sorted(before - after):
            self._note(path, f"enum lost {', '.join(lost)}")
        if gained := sorted(after - before):
            self._note(path, f"enum gained {', '.join(gained)}", additive=True)

    def _compare_limits(self, old: Schema, new: Schema, path: str) -> None:
        for name, before in _bounds(old).items():
            after = _bounds(new)[name]
            if before[0] != after[0]:
                text = f"{name} changed from {before[1]} to {after[1]}"
                self._note(path, text, additive=after[0] < before[0])
        known = {*_WALKED, *_LIMITS, *_NOTES}
        for keyword in ("multipleOf", "uniqueItems", *sorted({*old, *new} - known)):
            was, now = old.get(keyword), new.get(keyword)
            if was != now:
                looser = keyword in known and (not now or _divides(now, was))
                text = f"{keyword} changed from {_shown(old, keyword)} to {_shown(new, keyword)}"
                self._note(path, text, additive=looser)

    def _compare_pattern(self, old: str | None, new: str | None, path: str) -> None:
        if old == new:
            return
        if new is None:
            self._note(path, f"pattern {old} removed", additive=True)
        elif old is None:
            self._note(path, f"pattern {new} added")
        else:
            looser = is_looser(old, new)
            verb = "loosened" if looser else "changed"
            self._note(path, f"pattern {verb} from {old} to {new}", additive=looser)


def _members(schema: Schema, root: Schema) -> Iterator[Schema]:
    """The alternatives of a union, or the schema alone, with references followed."""
    inner: list[Schema]
    if "$ref" in schema:
        keyword, inner = "$ref", [_follow(schema["$ref"], root)]
    elif "anyOf" in schema or "oneOf" in schema:
        keyword = "anyOf" if "anyOf" in schema else "oneOf"
        inner = schema[keyword]
    elif isinstance(schema.get("type"), list):
        keyword, inner = "type", [{"type": name} for name in schema["type"]]
    else:
        yield schema
        return
    beside = {key: value for key, value in schema.items() if key != keyword}
    for member in inner:
        yield from _members({**member, **beside}, root)


def _follow(reference: str, root: Schema) -> Schema:
    target = root
    try:
        for part in reference.split("/")[1:]:
            target = target[part]
    except KeyError:
        raise ValueError(f"The schema refers to {reference}, which it does not define.") from None
    return target


def _signature(schema: Schema) -> str:
    kind = schema.get("type", "object" if "properties" in schema else "any")
    return f"{kind} ({schema['format']})" if "format" in schema else kind


def _allowed(schema: Schema) -> set[str] | None:
    values = [schema["const"]] if "const" in schema else schema.get("enum")
    return None if values is None else {json.dumps(value, ensure_ascii=False) for value in values}


def _bounds(schema: Schema) -> dict[str, tuple[tuple[float, bool], str]]:
    """Each limit's strictness, as a value to compare, and its wording."""
    bounds = {}
    for name, sign, signs in (("minimum", 1, (">=", ">")), ("maximum", -1, ("<=", "<"))):
        found = [((-math.inf, False), "none")]
        for exclusive, keyword in ((False, name), (True, f"exclusive{name.title()}")):
            if keyword in schema:
                strictness = (sign * schema[keyword], exclusive)
                if schema.get("type") == "integer":  # Above 0 is the same as from 1.
                    value = strictness[0]
                    strictness = (math.floor(value) + 1 if exclusive else math.ceil(value), False)
                found.append((strictness, f"{signs[exclusive]} {schema[keyword]}"))
        bounds[name] = max(found)
    for name in _LOWER:
        bounds[name] = (schema.get(name, 0), False), _shown(schema, name)
    for name in _UPPER:
        bounds[name] = (-schema.get(name, math.inf), False), _shown(schema, name)
    return bounds


def _divides(new: float, old: float | None) -> bool:
    return bool(old) and Fraction(str(old)) % Fraction(str(new)) == 0


def _shown(schema: Schema, keyword: str) -> str:
    if keyword not in schema:
        return "none"
    return json.dumps(schema[keyword], sort_keys=True, ensure_ascii=False)
