"""What the forms of a record pipeline hold."""

import codecs
import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, TypeAdapter, ValidationInfo, field_validator
from pydantic_core import SchemaError

from workbench.authoring.records.names import name_problem
from workbench.engine.params.component import Names, declared
from workbench.records.define.identifiers import DOMAIN, ENTITY_TYPE, SEMVER, fits

FieldType = Literal[
    "text", "integer", "number", "decimal", "boolean", "date", "datetime", "local datetime", "json"
]
NUMERIC = ("integer", "number", "decimal")
TEMPORAL = ("date", "datetime", "local datetime")
TOP_LEVEL = "."
RawPath = tuple[str | int, ...]


def _like(pattern: re.Pattern[str], wanted: str) -> AfterValidator:
    def check(text: str) -> str:
        if not fits(pattern, text):
            raise ValueError(f"should be {wanted}")
        return text

    return AfterValidator(check)


@declared
class RecordSettings:
    """What the dataset is called."""

    name: Annotated[str, _like(DOMAIN, "dotted lowercase words, as in us.sec.companies")] = Field(
        description="Its domain, as in us.sec.companies. The first part goes into each record's id."
    )
    entity_type: Annotated[
        str, _like(ENTITY_TYPE, "one word of lowercase letters"), Field(max_length=40)
    ] = Field(default="record", description="What one record is, as in company. Names the class.")
    version: Annotated[str, _like(SEMVER, "like 1.0.0")] = Field(
        default="1.0.0", description="Raise it when the fields of a published dataset change."
    )
    source_url: str | None = Field(
        default=None,
        title="Each record's URL",
        description="With fields in braces, as in https://host/{code}. Default: the source's.",
    )
    cadence: Literal["hourly", "daily", "weekly", "monthly", "quarterly", "yearly"] | None = Field(
        default=None, description="How often a new run is due."
    )


@declared
class RecordSource:
    """The file that holds the rows. `${NAME}` in its request is an environment variable."""

    location: str = Field(
        min_length=1,
        description="A URL or a path, plain or gzip; for CSV, also a folder or a pattern.",
    )
    format: Literal["json", "json lines", "csv", "workbook", "parquet"] = Field(
        default="json", description="Found again whenever the location changes."
    )
    user_agent: str | None = Field(
        default=None,
        title="User-Agent",
        description="Some sites, such as the SEC's, ask for your name and email here.",
    )
    headers: Mapping[str, str] = Field(
        default_factory=dict,
        description="Sent with the request. A key becomes an environment variable in the code.",
    )
    body: str | None = Field(
        default=None,
        title="JSON to POST",
        description='For an API that takes its query that way, as in {"day": "{date}"}.',
    )
    items: str | None = Field(
        default=None,
        title="Path to the rows",
        description=r"JSON: as in data.results. A lone dot is the top level, and \. a key's dot.",
    )
    name_as: str | None = Field(
        default=None,
        title="Keep each row's name as",
        description="JSON: where the rows are an object's values, the raw key for their names.",
    )
    paging: Literal["link", "header", "cursor", "page", "offset", "none"] | None = Field(
        default=None,
        description="JSON: how to reach further pages. With none, only the first is read.",
    )
    next: str | None = Field(
        default=None, title="Path to the next link or cursor", description="As in meta.next_cursor."
    )
    page_parameter: str | None = Field(
        default=None, description="The name under which the cursor, page or offset is sent."
    )
    check_total: bool = Field(
        default=True, description="JSON: fail if there are fewer rows than the replies say."
    )
    encoding: str = Field(default="utf-8", description="Such as cp1252, cp1250 or utf-16.")
    delimiter: str | None = Field(
        default=None, min_length=1, max_length=1, description="CSV. Default: as found."
    )
    header_line: int | None = Field(
        default=None, ge=1, description="CSV: counted from 1. Default: the first below any title."
    )
    short_rows: Literal["error", "keep", "skip"] = Field(
        default="error", description="CSV: what to do with a row that has too few cells."
    )
    keep_totals: bool = Field(
        default=False, description="CSV: take a row such as Total for a record."
    )
    sheet: str | None = Field(
        default=None, description="Of a workbook. Default: the only one that holds a table."
    )

    @staticmethod
    def _usual_parameters(given: Mapping[str, object]) -> tuple[str, ...]:
        of_format = {
            "json": ("items", "paging"),
            "csv": ("encoding", "delimiter", "header_line"),
            "workbook": ("sheet", "header_line"),
        }.get(str(given.get("format", "json")), ())
        of_requests = (
            ("user_agent", "headers", "body") if "://" in str(given.get("location")) else ()
        )
        return "format", *of_format, *of_requests

    @property
    def has_cells(self) -> bool:
        """Its rows are text under a header, in which no value is an empty text."""
        return self.format in ("csv", "workbook")

    @property
    def sent(self) -> Any:
        """The body's value."""
        return json.loads(self.body) if self.body else None

    @field_validator("body")
    @classmethod
    def _is_json(cls, text: str | None) -> str | None:
        if not (text and text.strip()):
            return None
        try:
            if isinstance(value := json.loads(text), dict | list):
                return json.dumps(value, ensure_ascii=False, allow_nan=False)
        except (ValueError, RecursionError):
            pass
        raise ValueError('should be a JSON object or array, as in {"status": "open"}')

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, name: str) -> str:
        try:
            codecs.lookup(name)
        except LookupError:
            raise ValueError("should be an encoding such as utf-8, cp1252 or utf-16") from None
        return name


@declared
class RecordField:
    """One field of each record. Switch it off to drop it."""

    name: str = Field(description="In the record, and in the output file.")
    column: str | None = Field(
        default=None, title="Raw field", description="Where its value is. Default: the whole row."
    )
    type: FieldType = Field(
        default="text",
        description="A datetime has a zone and a local one has none. json keeps any value as text.",
    )
    optional: bool = Field(default=False, description="A row without it is still accepted.")
    key: bool = Field(default=False, description="It identifies a record, alone or with others.")
    minimum: float | None = Field(default=None, allow_inf_nan=False, description="Of a number.")
    maximum: float | None = Field(default=None, allow_inf_nan=False, description="Of a number.")
    pattern: str | None = Field(
        default=None, description="A regular expression to find in text. ^…$ matches all of it."
    )
    min_length: int | None = Field(default=None, ge=0, title="Shortest", description="Of text.")
    max_length: int | None = Field(default=None, ge=0, title="Longest", description="Of text.")
    allowed: Names = Field(
        default=(), title="Allowed values", description="The only texts that it may hold."
    )
    missing: Names = Field(
        default=(), title="Words for no value", description="Such as n/a. They count as empty."
    )
    date_format: str | None = Field(
        default=None, description="Of a date or time, as in %d.%m.%Y %H:%M. Default: ISO."
    )
    decimal_mark: Literal[".", ","] = Field(default=".", description="Of a number given as text.")
    thousands_mark: Literal[",", ".", "space", "'"] | None = Field(
        default=None, description="Of a number given as text."
    )
    unpadded: bool = Field(
        default=False,
        title="Reject leading zeros",
        description="Of a number given as text. 007 is a code, and would be read as 7.",
    )
    numbers_as_text: bool = Field(
        default=False, description="Of text: accept JSON's numbers and booleans too."
    )
    many: bool = Field(default=False, title="List", description="A list of values of this type.")
    inside: Names = Field(
        default=(), title="Nested keys", description="To follow, where the raw field is an object."
    )
    position: int | None = Field(
        default=None, ge=0, description="Which item to take of a list, counted from 0."
    )

    @staticmethod
    def _usual_parameters(given: Mapping[str, object]) -> tuple[str, ...]:
        kind = given.get("type", "text")
        always = ("name", "column", "type", "optional", "key")
        if kind == "text":
            return (*always, "pattern", "min_length", "max_length", "allowed")
        if kind in NUMERIC:
            return (*always, "minimum", "maximum", "missing")
        return (*always, "date_format", "missing") if kind in TEMPORAL else always

    @property
    def path(self) -> RawPath:
        steps = (self.column, *self.inside, self.position)
        return tuple(step for step in steps if step is not None)

    @field_validator("name")
    @classmethod
    def _suits_a_model(cls, name: str) -> str:
        if problem := name_problem(name):
            raise ValueError(problem)
        return name

    @field_validator("minimum", "maximum")
    @classmethod
    def _bounds_a_number(cls, bound: float | None, info: ValidationInfo) -> float | None:
        if bound is None:
            return None
        if info.data.get("type", "number") not in NUMERIC:
            raise ValueError("applies only to numbers. Clear it, or change the type")
        if info.data.get("type") == "integer" and not (bound.is_integer() and abs(bound) <= 2**53):
            raise ValueError("should be a whole number of at most 15 digits")
        if (least := info.data.get("minimum")) is not None and bound < least:
            raise ValueError("should not be below the minimum")
        return bound + 0.0  # Minus zero becomes zero.

    @field_validator("pattern", "min_length", "max_length", "allowed")
    @classmethod
    def _constrains_text(cls, rule: object, info: ValidationInfo) -> object:
        if rule not in (None, ()) and info.data.get("type", "text") != "text":
            raise ValueError("applies only to text. Clear it, or change the type")
        if isinstance(rule, int) and rule < (info.data.get("min_length") or 0):
            raise ValueError("should not be below the shortest length")
        return tuple(dict.fromkeys(rule)) if isinstance(rule, tuple) else rule

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            TypeAdapter(Annotated[str, Field(pattern=pattern)])
        except SchemaError as error:
            reason = str(error).splitlines()[-1].strip().removeprefix("error: ")
            raise ValueError(f"is not a regular expression that can be used: {reason}") from None
        return pattern

    @field_validator("thousands_mark")
    @classmethod
    def _differs_from_the_decimal_mark(cls, mark: str | None, info: ValidationInfo) -> str | None:
        if mark and mark == info.data.get("decimal_mark"):
            raise ValueError("should differ from the decimal mark")
        return mark

    @field_validator("many")
    @classmethod
    def _is_no_key(cls, many: bool, info: ValidationInfo) -> bool:
        if many and info.data.get("key"):
            raise ValueError("a list cannot be part of the key")
        return many


def field_at(path: RawPath, name: str, **settings: object) -> RecordField:
    keys = [step for step in path if isinstance(step, str)]
    position = path[-1] if path and isinstance(path[-1], int) else None
    place = {"column": keys[0] if keys else None, "inside": keys[1:], "position": position}
    return RecordField(name, **place, **settings)  # type: ignore[arg-type]


def items_setting(typed: str) -> str | tuple[str, ...]:
    """A source's `ITEMS`, from the path in its form."""
    if "\\." in typed:
        return tuple(key.replace("\\.", ".") for key in re.split(r"(?<!\\)\.", typed))
    return "" if typed == TOP_LEVEL else typed


def typed_items(setting: str | tuple[str, ...]) -> str:
    if isinstance(setting, str):
        return setting or TOP_LEVEL
    return ".".join(key.replace(".", "\\.") for key in setting)
