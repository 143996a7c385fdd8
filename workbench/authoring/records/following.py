"""What one edit implies for the fields."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from workbench.authoring.draft import Item
from workbench.authoring.records.items import NUMERIC, TEMPORAL, RecordField, RecordSource
from workbench.authoring.records.names import unused
from workbench.authoring.records.proposal.inferring import dates, is_empty
from workbench.authoring.records.proposal.proposing import values_at


def merged(
    items: Sequence[Item], earlier: Sequence[RecordField] | None, proposed: Sequence[RecordField]
) -> tuple[Item, ...]:
    """The fields for a changed source. Without the `earlier` proposal, all count as edited.

    An edited field stays as it is, and is switched off if its raw field has gone.
    """
    fresh = {field.path: field for field in proposed}
    edited = [item for item in items if earlier is None or item.value not in earlier]
    fitting = [item for item in edited if item.value.path in fresh]
    has_key = any(item.enabled and item.value.key for item in fitting)
    names = {item.value.name for item in edited}

    def adopted(field: RecordField) -> RecordField:
        names.add(name := unused(field.name, names, "_"))
        return replace(field, name=name, key=field.key and not has_key)

    kept = []
    for item in items:
        new = fresh.get(item.value.path)
        if item in edited:
            kept.append(item if new else replace(item, enabled=False))
        elif new:
            kept.append(replace(item, value=adopted(new)))
    # The user may have left these out on purpose, if the source is much as it was.
    left_out = {field.path for field in earlier or ()} if earlier or not fitting else set(fresh)
    placed = {item.value.path for item in kept}
    for path, field in fresh.items():
        if path not in placed:
            needed = field.key and not has_key
            kept.append(Item(adopted(field), enabled=needed or path not in left_out))
    return tuple(kept)


def followed_up(
    field: RecordField, before: RecordField, source: RecordSource, rows: Sequence[Any]
) -> RecordField:
    """With the further settings that a new type, or being required, needs in order to work."""
    changes: dict[str, Any] = {}
    if field.type != before.type:
        if field.type == "text" and not source.has_cells:
            changes["numbers_as_text"] = before.type in (*NUMERIC, "boolean")
        elif field.type != "text":
            changes["numbers_as_text"] = False
        if field.type not in NUMERIC:
            changes |= {"decimal_mark": ".", "thousands_mark": None, "unpadded": False}
        if field.type not in TEMPORAL:
            changes["date_format"] = None
        elif not field.date_format:
            texts = {str(v).strip() for v in values_at(rows, field.path) if not is_empty(v)}
            found = dates(list(texts - set(field.missing)))
            changes["date_format"] = found.settings.get("date_format") if found else None
    # An empty cell is text too, so that nothing else would reject it.
    required_text = field.type == "text" and before.optional and not field.optional
    if required_text and source.has_cells and not (field.min_length or field.missing):
        changes["min_length"] = 1 if field.max_length != 0 else None
    return replace(field, **changes) if changes else field
