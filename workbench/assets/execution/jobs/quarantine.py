"""A wrapped record pipeline's rejected rows. Others may read a destination, so none goes there."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from workbench.assets.destinations import WriteRecord
from workbench.assets.errors import DataNotFoundError
from workbench.engine.params.nearby_secrets import secrets_around
from workbench.io.secrets import also_masking, mask_all
from workbench.io.staging import write_file
from workbench.journal.folder import OWNER_ONLY, QUARANTINE, runs_folder

_VERSION = 1


class Quarantine(NamedTuple):
    """That of one write. A worker sends it back, to be kept where the run was started."""

    record: WriteRecord
    replaced: WriteRecord | None
    rows: Sequence[dict[str, Any]]

    def keep(self) -> None:
        try:
            if self.rows:
                for folder in (runs_folder(), _file(self.record).parent):
                    folder.mkdir(OWNER_ONLY, parents=True, exist_ok=True)
                with also_masking(secrets_around(None)):
                    content = json.dumps({"version": _VERSION, "rows": mask_all(list(self.rows))})
                write_file(_file(self.record), content.encode(), private=True)
            if self.replaced and _has_any(self.replaced):
                _file(self.replaced).unlink(missing_ok=True)
        except Exception as error:  # The good rows are committed by now.
            logging.getLogger("workbench").warning("Quarantined rows were not kept: %s", error)


def quarantined(key: str | None, record: WriteRecord) -> list[dict[str, Any]]:
    try:
        return json.loads(_file(record).read_bytes())["rows"] if _has_any(record) else []
    except FileNotFoundError:
        raise DataNotFoundError(
            f"The rows that were quarantined{f' for {key}' if key else ''} are not in "
            f"{_file(record).parent}. They stay with the user and machine that ran it, until "
            "they are pruned. Look there, point `WORKBENCH_RUNS` at that folder of runs, or "
            "materialize it again."
        ) from None


def _has_any(record: WriteRecord) -> bool:
    return any(source.get("rejected") for source in record.sources)


def _file(record: WriteRecord) -> Path:
    # The id was read from a destination, so it must not choose the folder.
    return runs_folder() / QUARANTINE / Path(f"{record.write_id}.json").name
