"""The builder's first screen: a file, a URL or nothing to start from."""

import re
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from workbench.authoring.draft import Draft, DraftError, Item, Start, UnopenedFileError
from workbench.authoring.resuming import SAVED_ENDINGS, holds_pipeline
from workbench.engine.cancel import CancelToken
from workbench.engine.context import StepContext
from workbench.engine.outcomes.events import Listener
from workbench.io.files.file_list import WORKBOOK_ENDINGS
from workbench.io.secrets import mask

if TYPE_CHECKING:
    from workbench.widgets.builder.view import Builder

FormName = Literal["timeseries", "records", "assets"]

_DATA_SUFFIXES = {
    ".csv",
    ".tsv",
    ".txt",
    ".json",
    ".jsonl",
    ".ndjson",
    ".parquet",
    *WORKBOOK_ENDINGS,
}
_NAMES_READ = 5000
_FILES_LISTED = 40


class Welcome:
    """A request `welcome.x` is answered by `ask_x`."""

    def __init__(self, view: "Builder") -> None:
        self.view = view
        self.form: FormName | None = None
        self.arguments: dict[str, Any] = {}
        self.unopened: dict[str, Any] | None = None
        """What was last asked for in vain, and why."""

    def open(self, source: Any, *, trust: bool) -> None:
        """A file that gives no draft leaves this screen showing, with the reason."""
        try:
            self.view.begin(self.start(source, trust=trust))
        except UnopenedFileError as error:
            self._refuse(str(source), error, trust)

    def start(self, source: Any, **granted: Any) -> Start:
        """`granted` is what a saved file needs: `trust`, and `variables`."""
        from workbench.authoring.starting import start_from

        start = start_from(source, None if self.form == "assets" else self.form, **granted)
        guessed = start.dates_guessed and not self.arguments.keys() & {"start", "end"}
        return replace(start, arguments=start.arguments | self.arguments, dates_guessed=guessed)

    def completed(self, draft: Draft) -> Draft:
        """With an asset, if that is what was asked for."""
        if self.form != "assets" or draft.items.get("asset"):
            return draft
        kind = next(stage for stage in draft.stages if stage.name == "asset").kinds()[0]
        return draft.inserted("asset", 0, Item(kind(**draft.initial(kind, None))))

    def ask_files(self) -> dict[str, Any]:
        here = Path()
        found = [*islice(here.glob("*"), _NAMES_READ), *islice(here.glob("data/*"), _NAMES_READ)]
        files = sorted(path.as_posix() + "/" * path.is_dir() for path in found if _is_offered(path))
        return {"files": files[:_FILES_LISTED], "more": len(files) > _FILES_LISTED}

    def ask_open(self, location: str, form: FormName | None, **granted: Any) -> None:
        self.form = form
        self.view.in_background(partial(self._open, location, granted))

    def ask_blank(self, form: FormName | None, sample: bool) -> None:
        from workbench import demo
        from workbench.authoring.timeseries import TimeSeriesDraft
        from workbench.timeseries import DataPipeline

        self.form = "assets" if form == "assets" else "timeseries"
        blank = Start(
            replace(TimeSeriesDraft.of(DataPipeline()), zone="to propose"), self.arguments
        )
        self.view.begin(self.start(demo.market_csv()) if sample else blank)

    def ask_again(self) -> None:
        self.view.begin(None)

    def _open(
        self, location: str, granted: dict[str, Any], on_event: Listener, cancel: CancelToken
    ) -> None:
        try:
            with StepContext("Reading", on_event, cancel, recording=True).active():
                start = self.start(location, **granted)
        except DraftError as error:
            self._refuse(location, error, granted.get("trust", False))
        else:
            if not cancel.cancelled:
                self.view.begin(start)

    def _refuse(self, location: str, error: DraftError, trust: bool) -> None:
        self.unopened = {"message": mask(str(error))[:2000]}
        if isinstance(error, UnopenedFileError):
            text = error.untrusted and mask(error.untrusted.read_text("utf-8", "replace"))
            self.unopened |= {
                "location": location,
                "trust": trust,
                "text": text,
                "unset": error.unset,
            }
        self.view.publish()


def _is_offered(path: Path) -> bool:
    if path.name.startswith((".", "~$")):
        return False
    if path.is_dir():
        return _is_a_series_of_exports(path)
    if path.suffix.lower() in SAVED_ENDINGS:
        return path.is_file() and holds_pipeline(path)
    return bool(_DATA_SUFFIXES & {suffix.lower() for suffix in path.suffixes[-2:]})


def _is_a_series_of_exports(folder: Path) -> bool:
    """Whether it has several tables whose names differ only in their digits."""
    tables = (
        p for p in islice(folder.glob("*"), _FILES_LISTED) if p.suffix.lower() in _DATA_SUFFIXES
    )
    names = [re.sub(r"\d+", "", path.name) for path in tables if "json" not in path.suffix]
    return len(set(names)) < len(names)
