"""A pipeline as plain values, in the form that epftoolbox2 reads too."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from enum import Enum
from pathlib import Path, PurePath
from types import FunctionType
from typing import Any

import numpy as np
import pandas as pd
import yaml

from workbench.engine.params.component import changed_parameters
from workbench.engine.params.parameters import is_builtin, parameters
from workbench.io.paths import seen_from
from workbench.io.staging import write_file
from workbench.timeseries.pipeline import DataPipeline
from workbench.timeseries.serialisation import document, layout
from workbench.timeseries.serialisation.lambda_source import lambda_source
from workbench.timeseries.serialisation.secrecy import is_hidden, is_secret, variable_name
from workbench.timeseries.serialisation.variables import escape
from workbench.timeseries.sources.local import LocalSource
from workbench.timeseries.transformers.lambda_ import LambdaTransformer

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


def save(pipeline: DataPipeline, path: str | Path, include_secrets: bool = False) -> None:
    file = Path(path).expanduser()
    config = to_dict(pipeline, include_secrets, file.parent)
    data = yaml.dump(
        config, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20, encoding="utf-8"
    )
    document.from_yaml(data, str(path))  # What could not be loaded must not replace a file.
    write_file(file, data, private=include_secrets)


def to_dict(
    pipeline: DataPipeline, include_secrets: bool = False, base_dir: str | Path | None = None
) -> dict[str, Any]:
    folder = None if base_dir is None else Path(base_dir).expanduser().resolve()
    config: dict[str, Any] = {} if pipeline.name == DataPipeline().name else {"name": pipeline.name}
    config |= {"timezone": pipeline.timezone, "on_invalid": pipeline.on_invalid}
    for stage in layout.STAGES:
        config[stage] = [
            {"class": type(one).__name__, "params": _Writer(one, include_secrets, folder).params()}
            for one in getattr(pipeline, stage)
        ]
    return config


@dataclass(frozen=True)
class _Writer:
    component: Any
    include_secrets: bool
    folder: Path | None

    def params(self) -> dict[str, Any]:
        changed = changed_parameters(self.component)
        shared = _SHARED_NAMES
        if isinstance(self.component, LocalSource):
            shared -= _DETECTED
        return {
            name: self._parameter(name, value)
            for name, value in parameters(self.component).items()
            if not is_builtin(self.component)
            or name in shared
            or name in changed
            or layout.as_written(self.component, name, value)
            or (value and is_hidden(self.component, name))
        }

    def _parameter(self, name: str, value: Any) -> Any:
        if name == "api_key" and value is None and is_builtin(self.component):
            # It is read from this variable, and epftoolbox2 needs to be told so.
            return self._variable((name,))
        written = layout.as_written(self.component, name, value)
        plain = self._plain(written.template if written else value, (name,), bool(written))
        if not (layout.is_path_name(name) and layout.is_relative(plain)) or plain.startswith("${"):
            return plain
        if written and written.folder:
            plain = os.path.normpath(Path(escape(written.folder), plain))
        return plain if self.folder is None else seen_from(self.folder, plain)

    def _plain(self, value: Any, keys: tuple[Any, ...], is_template: bool) -> Any:
        where = f"{type(self.component).__name__}, parameter `{keys[0]}`"
        if len(keys) > document.MAX_DEPTH:
            raise TypeError(f"{where} nests deeper than {document.MAX_DEPTH} levels.")
        if isinstance(value, FunctionType) and isinstance(self.component, LambdaTransformer):
            value = lambda_source(value, where)
        value = _unwrapped(value)
        if isinstance(value, str):
            if not self.include_secrets and is_secret(self.component, value, keys, is_template):
                return self._variable(keys)
            return value if is_template else escape(value)
        if value is None or isinstance(value, bool | int | float | date):
            return value
        if isinstance(value, Mapping):
            return {
                _unwrapped(key): self._plain(item, (*keys, key), is_template)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple | range | np.ndarray | pd.Index):
            return [self._plain(item, (*keys, n), is_template) for n, item in enumerate(value)]
        remedy = (
            "Write the frame to a file, and read it with ParquetSource."
            if isinstance(value, pd.DataFrame)
            else "A file holds text, numbers, dates, lists and dicts."
        )
        raise TypeError(f"{where}: a {type(value).__name__} cannot be saved. {remedy}")

    def _variable(self, keys: tuple[Any, ...]) -> str:
        return f"${{{variable_name(self.component, keys)}}}"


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
