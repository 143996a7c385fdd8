"""Declared links from a component to the components that may fill them."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from workbench.assets.components.component import Component

KINDS = ("asset", "destination", "config", "connection", "source")


class Relation:
    """On a class this reads as the declaration, and on an instance as what fills it.

    It takes components of a `kind`, such as "asset", and with a `key`, such as "orders" or
    "*.orders". A class in place of the kind is its `target`. With `many` it holds a list, with
    `optional` it may stay empty, and `default` makes what fills it when nothing is bound.
    `on_delete` is only reported in definitions. `name` is the attribute or parameter that it fills,
    and `inferred` says that it was read from a function's signature.
    """

    def __init__(
        self,
        kind: str | Sequence[str] | type,
        key: str | Sequence[str] = "",
        *,
        many: bool = False,
        optional: bool = False,
        default: "Callable[[], Any] | None" = None,
        on_delete: Literal["block", "detach"] = "block",
    ) -> None:
        self.target: Any = kind if isinstance(kind, type) else None
        self.kind = getattr(kind, "kind", kind.__name__) if isinstance(kind, type) else kind
        if self.target and not key and (own := getattr(kind, "key", "")) != self.kind:
            key = own
        self.key = key
        self.many = many
        self.optional = optional
        self.default = default
        self.on_delete = on_delete
        self.name = ""
        self.inferred = False
        if on_delete not in ("block", "detach"):
            raise ValueError(f"`on_delete` is 'block' or 'detach'; not {on_delete!r}.")
        if unknown := [kind for kind in self.kinds if kind not in KINDS]:
            raise ValueError(f"A relation's kind is one of {', '.join(KINDS)}; not {unknown}.")

    @property
    def kinds(self) -> tuple[str, ...]:
        """The kinds that it takes."""
        return (self.kind,) if isinstance(self.kind, str) else tuple(self.kind)

    @property
    def keys(self) -> tuple[str, ...]:
        """The keys that it takes; none if any will do."""
        return tuple(filter(None, [self.key] if isinstance(self.key, str) else self.key))

    @property
    def has_fallback(self) -> bool:
        """Whether it can be filled although nothing is bound."""
        buildable = self.target is not None and self.kind in ("config", "connection")
        return self.default is not None or (buildable and not self.many)

    def named(self, name: str) -> "Relation":
        """A copy with this name."""
        stamped = object.__new__(type(self))  # `copy` is slow over thousands of assets.
        vars(stamped).update(vars(self), name=name)
        return stamped

    def accepts(self, target: Any) -> bool:
        """Whether this instance may fill it."""
        if isinstance(target, type) or getattr(target, "kind", None) not in self.kinds:
            return False
        if not self.keys or (self.target and isinstance(target, self.target)):
            return True
        # Keys rather than classes, so that a class whose cell was run again still fits.
        names = {target.key, target.qualified_key}
        if target.parent is not None:
            names.add(f"*.{target.key}")
        return not names.isdisjoint(self.keys)

    def describe(self) -> str:
        """What it takes, in words."""
        keyed = f" keyed {' or '.join(map(repr, self.keys))}" if self.keys else ""
        return f"{' or '.join(self.kinds)}{keyed}"

    def __get__(self, instance: "Component | None", owner: type | None = None) -> Any:
        if instance is None:
            return self
        if own := instance._bindings.get(self.name):
            return list(own) if self.many else own[0]
        # A source or a destination uses its connection as an attribute, so it must be there.
        needed = not self.optional and instance.kind != "asset"
        return (instance.resolve if needed or self.default else instance.bound)(self.name)

    def __repr__(self) -> str:
        return f"Relation({self.kind!r}, {self.key!r}, many={self.many}, optional={self.optional})"
