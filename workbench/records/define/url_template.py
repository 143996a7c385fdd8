"""Each record's own URL, from a format string."""

import re
from collections.abc import Iterable, Mapping
from enum import Enum
from string import Formatter
from typing import Any
from urllib.parse import quote

from workbench.io.secrets import mask_url
from workbench.records.define.arrow_values import UnfitValueError
from workbench.records.define.identifiers import as_text

_FORMATTER = Formatter()


class UrlTemplate:
    def __init__(self, template: str, model_name: str, available: Iterable[str]) -> None:
        try:
            self.pieces = list(_FORMATTER.parse(template))
        except ValueError as error:
            raise ValueError(f"source_url template {mask_url(template)!r}: {error}") from None
        names = sorted(available)
        for _, reference, _, _ in self.pieces:
            if reference is not None and (name := re.split(r"[.\[]", reference)[0]) not in names:
                raise KeyError(
                    f"source_url template {mask_url(template)!r} references field {name!r} "
                    f"which is not on {model_name} (available: {names})"
                )

    def fill(self, fields: Mapping[str, Any]) -> str | None:
        """The masked URL, or `None` if a field that it needs is empty."""
        url = ""
        for literal, reference, spec, conversion in self.pieces:
            url += literal
            if reference is None:
                continue
            try:
                if (text := _text(fields, reference, spec, conversion)) is None:
                    return None
                # A field that opens the template is itself an address. Any other is only data.
                url += quote(text, safe="") if url else text
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                reason = f"the source_url template cannot format it: {error}"
                raise UnfitValueError(reason, "url_template", reference) from None
        return mask_url(url)


def _text(
    fields: Mapping[str, Any], reference: str, spec: str | None, conversion: str | None
) -> str | None:
    if reference in fields:
        value = fields[reference]
    elif fields[re.split(r"[.\[]", reference)[0]] is None:
        return None
    else:
        value = _FORMATTER.get_field(reference, (), fields)[0]
    if value is None:
        return None
    if conversion:
        value = _FORMATTER.convert_field(value, conversion)
    if spec:
        return format(value.value if isinstance(value, Enum) else value, spec.format_map(fields))
    return value if type(value) is str else as_text(value)
