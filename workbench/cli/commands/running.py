"""`workbench list` and `workbench run`."""

from contextlib import nullcontext
from datetime import UTC
from time import perf_counter
from typing import TYPE_CHECKING, Any

import typer

from workbench.cli import options
from workbench.cli.printing import command, say, say_table
from workbench.cli.relative_dates import absolute_days
from workbench.io.files.python_files import split_target

if TYPE_CHECKING:
    from workbench.journal.layout import Level


def list_pipelines(
    targets: options.Targets = None, output: options.Output = None, verbose: options.Verbose = False
) -> None:
    """Show each pipeline's version, cadence and last run."""
    from workbench.cli.last_runs import last_run
    from workbench.cli.targets import NONE_INSTALLED, find_all
    from workbench.records.store.manifest import counts

    with command(verbose) as outcome:
        rows = []
        for found in find_all(targets, outcome):
            with outcome.attempt():
                pipeline, ran = found.pipeline, "never run"
                if last := last_run(pipeline, output):
                    path, manifest = last
                    moment = f"{manifest.published_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
                    ran = f"{moment} · {counts(manifest)} · {path}"
                version = pipeline.SCHEMA.declared_version()
                rows.append((pipeline.DOMAIN_ID, version, pipeline.cadence or "-", ran))
        say_table(rows)
        if not rows and not outcome.failed:
            say(NONE_INSTALLED, err=True)


def run(
    target: options.RunTarget,
    output: options.Output = None,
    on_error: options.OnError = options.RowPolicy.RAISE,
    allow_empty: options.AllowEmpty = False,
    dates: options.Dates = None,
    window: options.Window = None,
    scheduler: options.Scheduler = None,
    missing_only: options.MissingOnly = False,
    stale: options.Stale = False,
    allow_incomplete: options.AllowIncomplete = False,
    start: options.Start = None,
    end: options.End = None,
    cache: options.Cache = False,
    history: options.History = None,
    trust: options.Trust = False,
    report: options.Report = None,
    samples: options.Samples = 0,
    preview: options.Preview = False,
    record: options.Record = options.Kept.FAILURES,
    verbose: options.Verbose = False,
) -> None:
    """Run a record pipeline, a DAG of assets, a time series, or plain pandas code."""
    from workbench.cli.commands.past_runs import launched, say_where_recorded
    from workbench.cli.forms.assets import defines_assets, run_assets
    from workbench.cli.forms.plain_code import is_plain_code, run_plain_code
    from workbench.cli.forms.reporting import ReportFile, report_preview, reported
    from workbench.cli.forms.timeseries import OUTPUT_ENDINGS, is_yaml, run_time_series

    choices = {"missing_only": missing_only, "stale": stale, "allow_incomplete": allow_incomplete}
    backfills = scheduler or any(choices.values())
    if preview and (not report or output or allow_empty or backfills):
        raise typer.BadParameter(
            "--preview writes only a report. Give --report FILE.html, and leave out -o, "
            "--allow-empty, --scheduler, --missing-only, --stale and --allow-incomplete."
        )
    if samples and not report:
        raise typer.BadParameter("--samples adds rows to a report. Give --report FILE.html too.")
    level: Level = record.value
    page = ReportFile(report, samples) if report else None
    # Each kind of target has its own function, and is chosen here.
    for_assets = window is not None or backfills
    if is_yaml(target) or (start and end and split_target(target)[0].suffix == ".py"):
        if for_assets or dates or on_error is not options.RowPolicy.RAISE:
            raise typer.BadParameter(
                "--on-error, --dates, --window, --scheduler, --missing-only, --stale and "
                "--allow-incomplete are not for a time series."
            )
        if not (start and end and (preview or (output or "").lower().endswith(OUTPUT_ENDINGS))):
            raise typer.BadParameter(
                "A time series needs --start, --end, and -o with a .parquet or .csv file."
            )
        with command(verbose), nullcontext() if preview else launched(target, level, trusted=trust):
            run_time_series(
                target,
                start,
                end,
                output,
                cache=cache,
                history=history,
                trust=trust,
                allow_empty=allow_empty,
                report=page,
                level=level,
            )
        return
    if start or end or cache or history or trust:
        raise typer.BadParameter(
            "--start, --end, --cache, --history and --trust are for a time series in a .yaml or "
            ".py file, which needs both dates."
        )
    for_records = output or dates or allow_empty or on_error is not options.RowPolicy.RAISE
    has_options = for_records or for_assets or preview
    runs_as_it_is = not has_options or target.endswith(".ipynb")
    if is_plain_code(target, reported=bool(report)) and runs_as_it_is:
        if has_options:
            raise typer.BadParameter(
                "A notebook runs as it is, and takes only --report and --record."
            )
        with command(verbose), launched(target, level):
            run_plain_code(target, page, level)
        return
    with command(verbose) as outcome:
        if page and preview:
            report_preview(target, window, dates, page)
            return
        if for_records and for_assets:
            raise ValueError(
                "--output, --on-error, --dates and --allow-empty are for record pipelines; "
                "--window, --scheduler, --missing-only, --stale and --allow-incomplete are for "
                "assets. Give only one kind."
            )
        with launched(target, level) as launch, reported(launch, page, level) as kept:
            if for_assets or (not for_records and defines_assets(target)):
                ok = run_assets(target, window, scheduler, verbose, record=kept, **choices)
                outcome.failed = not ok
                if not ok:
                    say_where_recorded(launch)
            else:
                days = dates and absolute_days(dates)
                _run_records(
                    target,
                    output,
                    on_error=on_error.value,
                    allow_empty=allow_empty,
                    dates=days,
                    record=kept,
                )


def _run_records(target: str, output: str | None, **settings: Any) -> None:
    from workbench import records
    from workbench.cli.last_runs import remember
    from workbench.cli.targets import find_one
    from workbench.records.store.manifest import counts

    found = find_one(target)
    say(found.ref)
    began = perf_counter()
    result = records.run(found.pipeline, output, **settings)
    remember(result)
    say(f"{counts(result.manifest)} · {perf_counter() - began:.1f}s · {result.path}", 1)
    if result.quarantine_path:
        say(f"rejected rows: {result.quarantine_path}", 1, "detail")
