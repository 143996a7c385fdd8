"""A pipeline as plain values, in the form that epftoolbox2 reads too."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from enum import Enum
from functools import partial
from itertools import chain, count
from pathlib import Path, PurePath
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import yaml
from pydantic import SecretStr

from workbench.checks import Rule
from workbench.engine.params.component import changed_parameters
from workbench.engine.params.parameters import is_builtin
from workbench.engine.params.secrecy import Place, placed_parameters
from workbench.io.files.paths import each_path, is_path_name, is_relative, seen_from
from workbench.io.staging import write_file
from workbench.timeseries.sources.open_meteo import OpenMeteoSource
from workbench.timeseries.sources.tables.local import LocalSource
from workbench.timeseries.transformers.lambdas.transformer import LambdaTransformer
from workbench.timeseries.yaml import document, layout
from workbench.timeseries.yaml.lambda_source import lambda_source
from workbench.timeseries.yaml.variables import escape, needs_variable, variable_name

if TYPE_CHECKING:
    from workbench.timeseries.pipeline import DataPipeline

# fmt: off
_SHARED_NAMES = frozenset((
    "agg", "allow_partial_edges", "api", "api_key", "bridge_days", "cache_dir", "categories",
    "christmas_period", "columns", "constant_columns", "country", "country_code", "daily_anchor",
    "daily_columns", "dataset", "datetime_column", "datetime_format", "daylight", "dst_switch",
    "end", "file_path", "fill", "flag", "freq", "func", "holiday_distance", "holidays", "horizon",
    "hour", "keep_locations", "lags", "lat", "latitude", "limit", "locations", "lon", "longitude",
    "max_constant_run", "max_gap", "method", "min_coverage", "model", "month", "neighbours",
    "prefer_15min", "prefix", "proxy_url", "ranges", "regimes", "region", "run", "school_holidays",
    "separator", "start", "stats", "strict", "suffix", "target_tz", "temporal_resolution",
    "timezone", "type", "tz", "verbose", "weekday",
))
"""The parameters that epftoolbox2 knows. It refuses any other, so ours are written only if set."""
# fmt: on
_DETECTED = frozenset(("datetime_column", "separator", "timezone"))
"""A local source detects these when they are `None`, which epftoolbox2 refuses or misreads."""


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Only double quotes keep every kind of line break as it is.
        return self.represent_scalar(
            "tag:yaml.org,2002:str", text, None if text.isprintable() else '"'
        )

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_text)


def save(pipeline: "DataPipeline", path: str | Path, include_secrets: bool = False) -> None:
    file = Path(path).expanduser()
    config = to_dict(pipeline, include_secrets, file.parent)
    data = yaml.dump(
        config, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20, encoding="utf-8"
    )
    document.from_yaml(data, str(path))  # What could not be loaded must not replace a file.
    write_file(file, data, private=include_secrets)


def to_dict(
    pipeline: "DataPipeline", include_secrets: bool = False, base_dir: str | Path | None = None
) -> dict[str, Any]:
    folder = None if base_dir is None else Path(base_dir).expanduser().resolve()
    config: dict[str, Any] = {} if pipeline.name == "DataPipeline" else {"name": pipeline.name}
    config |= {"timezone": pipeline.timezone, "on_invalid": pipeline.on_invalid}
    variables: dict[str, Any] = {}
    for stage in layout.STAGES:
        writers = [_Writer(c, include_secrets, folder, variables) for c in getattr(pipeline, stage)]
        config[stage] = [
            {"class": type(one.component).__name__, "params": one.params()} for one in writers
        ]
    return config


@dataclass(frozen=True)
class _Writer:
    component: Any
    include_secrets: bool
    folder: Path | None
    variables: dict[str, Any]
    """The secret that each variable in the file stands for."""

    def params(self) -> dict[str, Any]:
        changed = changed_parameters(self.component)
        shared = _SHARED_NAMES
        if isinstance(self.component, LocalSource):
            shared -= _DETECTED
        elif isinstance(self.component, OpenMeteoSource):
            shared -= {"api_key"}  # It works without one, and epftoolbox2 takes none.
        return {
            name: self._parameter(name, value, place)
            for name, value, place in placed_parameters(self.component)
            if not (is_builtin(self.component) or name.startswith("_"))
            or name in shared
            or name in changed
            or layout.as_written(self.component, name, value)
            or (value and place.in_secret)
        }

    def _parameter(self, name: str, value: Any, place: Place) -> Any:
        written = layout.as_written(self.component, name, value)
        if is_builtin(self.component) and name == "api_key" and value is None:
            # It is read from this variable, and epftoolbox2 needs to be told so.
            usual = variable_name(self.component, place.keys)
            return self._variable(place, os.environ.get(usual))
        if is_builtin(self.component) and name == "proxy_url":
            place = place._replace(in_secret=False)  # Without a login, it is only an address.
        plain = self._plain(written.template if written else value, place, bool(written))
        if not is_path_name(name):
            return plain
        return each_path(plain, partial(self._path, written.folder if written else None))

    def _path(self, loaded_from: str | None, path: str) -> str:
        if not is_relative(path) or path.startswith("${"):
            return path
        if loaded_from:
            path = os.path.normpath(Path(escape(loaded_from), path))
        return path if self.folder is None else seen_from(self.folder, path)

    def _plain(self, value: Any, place: Place, is_template: bool) -> Any:
        where = f"{type(self.component).__name__}, parameter `{place.keys[0]}`"
        if len(place.keys) > document.MAX_DEPTH:
            raise TypeError(f"{where} nests deeper than {document.MAX_DEPTH} levels.")
        if isinstance(value, FunctionType) and isinstance(self.component, LambdaTransformer | Rule):
            value = lambda_source(value, where)
        if isinstance(value, SecretStr):
            value, place = value.get_secret_value(), place._replace(in_secret=True)
        value = _unwrapped(value)
        if isinstance(value, str):
            if not self.include_secrets and needs_variable(value, place, is_template=is_template):
                return self._variable(place, value)
            return value if is_template else escape(value)
        if isinstance(value, int) and not self.include_secrets and place.hides(value):
            return self._variable(place, value)
        if value is None or isinstance(value, bool | int | float | date):
            return value
        if isinstance(value, Mapping | list | tuple | range | np.ndarray | pd.Index):
            items = {
                _unwrapped(key): self._plain(item, at, is_template)
                for key, item, at in place.entries(value)
            }
            if not isinstance(value, Mapping):
                return list(items.values())
            if self.include_secrets or not any(
                Place(of_columns=place.of_columns).reveals(str(key)) for key in items
            ):
                return items
            raise TypeError(f"{where}: a key of the dict holds a secret. Make that a value.")
        remedy = (
            "Write the frame to a file, and read it with ParquetSource."
            if isinstance(value, pd.DataFrame)
            else "A file holds text, numbers, dates, lists and dicts."
        )
        raise TypeError(f"{where}: a {type(value).__name__} cannot be saved. {remedy}")

    def _variable(self, place: Place, secret: Any) -> str:
        """Two secrets never share one, or a source would load with another's account."""
        usual = variable_name(self.component, place.keys)
        names = chain([usual], (f"{usual}_{number}" for number in count(2)))
        return f"${{{next(n for n in names if self.variables.setdefault(n, secret) == secret)}}}"


def _unwrapped(value: Any) -> Any:
    """Python's own type for a scalar, which is all that safe YAML writes."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, pd.Timestamp):
        value = value.to_pydatetime()
    if isinstance(value, datetime):
        return datetime.fromisoformat(value.isoformat())
    return str(value) if isinstance(value, PurePath) else value
