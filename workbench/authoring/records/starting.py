"""From a URL or a path to a first record draft."""

import re
from collections import Counter
from contextlib import suppress
from math import ceil
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import unquote, urlsplit

from workbench.authoring.draft import Start
from workbench.authoring.records.draft import DEFAULT_LIMIT, WHOLE_ROW, RecordDraft
from workbench.authoring.records.environment import REFERENCE, site_name, without_secrets
from workbench.authoring.records.items import RecordSettings, RecordSource
from workbench.authoring.records.names import field_name
from workbench.authoring.records.proposal.sampling import take_sample
from workbench.io.files.file_list import WORKBOOK_ENDINGS, is_pattern, is_workbook, list_files
from workbench.io.streams import local_path
from workbench.timeseries.sources.tables.csv import is_text_table

_PREVIEW_CELLS = 50_000
"""Each edit transforms the preview's rows again."""
_FORMATS: dict[str, Any] = {".csv": "csv", ".tsv": "csv", ".parquet": "parquet"}
_FORMATS |= dict.fromkeys(WORKBOOK_ENDINGS, "workbook")


def start_records(location: str) -> Start:
    """If the source cannot be read, the draft's preview says why, and its form can be corrected."""
    source = RecordSource(location)
    hidden = without_secrets(source, {})[0].location
    file = local_path(hidden) or PurePath(unquote(urlsplit(REFERENCE.sub("", hidden)).path))
    file = PurePath(file.name.lower().removesuffix(".gz"))
    site = "local" if local_path(hidden) else site_name(hidden) or "web"
    kind = _FORMATS.get(file.suffix, "json")
    if (path := local_path(hidden)) and (path.is_dir() or is_pattern(path)):
        with suppress(FileNotFoundError):
            kinds = Counter(map(is_workbook, list_files(path, _is_table)))
            kind = "workbook" if kinds[True] > kinds[False] else "csv"
        file = next(each for each in (path, *path.parents) if not is_pattern(each)).absolute()
    source = RecordSource(location, kind)
    draft = RecordDraft.of(_settings(site, file.stem), source, [WHOLE_ROW])

    sample = take_sample(draft.source, draft.secrets, detect=True)
    draft = draft.proposed(sample)
    rows = min(len(sample.rows) + 1, _PREVIEW_CELLS // len(draft.items["fields"]))
    return Start(draft, {"limit": ceil(rows / DEFAULT_LIMIT) * DEFAULT_LIMIT})


def _is_table(path: Path) -> bool:
    return is_workbook(path) or is_text_table(path)


def _settings(site: str, stem: str) -> RecordSettings:
    words = re.findall(r"[a-z0-9]+", field_name([f"x {stem}"], ()))[1:]
    plurals = [word for word in words if re.fullmatch(r"[a-z]{2,30}[^suia\d]s", word)]
    plurals = [word for word in plurals if word not in ("series", "species", "news")]
    plural = plurals[-1] if plurals else "records"
    noun = re.sub(r"(?<=ss)es$|(?<=x)es$|s$", "", re.sub(r"ies$", "y", plural))
    return RecordSettings(".".join([site, *(words or ["records"])]), noun)
