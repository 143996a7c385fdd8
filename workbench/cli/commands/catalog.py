"""`workbench check`, `workbench schema` and `workbench push`."""

import json
import sys
from contextlib import redirect_stdout
from time import perf_counter
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.cli import options
from workbench.cli.commands.testing import say_report
from workbench.cli.printing import command, say, say_table

if TYPE_CHECKING:
    from workbench.records.catalog.compatibility import CompatReport


def check(
    targets: options.Targets = None,
    catalog: options.Catalog = None,
    owner: options.Owner = None,
    verbose: options.Verbose = False,
) -> None:
    """Compare each schema with its latest release, and say which version it needs."""
    from workbench.cli.targets import NONE_INSTALLED, find_all
    from workbench.records.catalog.compatibility import check_against
    from workbench.records.catalog.refs import DatasetRef
    from workbench.records.catalog.store import Store

    with command(verbose) as outcome:
        pipelines = find_all(targets, outcome)
        if not pipelines and not outcome.failed:
            raise LookupError(NONE_INSTALLED)
        for found in pipelines:
            with outcome.attempt():
                store = Store(catalog, DatasetRef(found.pipeline.DOMAIN_ID, owner))
                if catalog is not None and not store.exists():
                    # Against a mistyped catalog, every schema would pass as a first release.
                    raise LookupError(f"There is no catalog at {store.name}. Correct `--catalog`.")
                report, _ = check_against(store, found.pipeline)
                _say_check(f"{store.ref} · {store.name}", report)
                outcome.failed |= not report.ok


def schema(
    target: options.Target,
    as_json: Annotated[bool, typer.Option("--json", help="Print the JSON Schema.")] = False,
    arrow: Annotated[bool, typer.Option("--arrow", help="Print the Arrow IPC bytes.")] = False,
    remote: Annotated[
        bool, typer.Option("--remote", help="Read TARGET as a ref in the catalog.")
    ] = False,
    catalog: options.Catalog = None,
    verbose: options.Verbose = False,
) -> None:
    """Show a pipeline's columns, or export its schema."""
    from workbench.cli.targets import find_one, is_file_target
    from workbench.records.catalog.datasets import get_release
    from workbench.records.define.arrow_schema import to_arrow_schema
    from workbench.records.define.schema_exports import to_json_schema

    if as_json and arrow:
        raise typer.BadParameter("Choose --json or --arrow, not both.")
    # What the user's module prints must not end up in an exported schema.
    with command(verbose), redirect_stdout(sys.stderr):
        if remote or catalog:
            ref = find_one(target).pipeline if is_file_target(target) else target
            release = get_release(ref, catalog=catalog)
            title = f"{release.ref} · via catalog"
            columns, document = release.arrow_schema, release.json_schema
        else:
            found = find_one(target)
            title, model = f"{found.ref} · via local", found.pipeline.SCHEMA
            columns, document = to_arrow_schema(model), to_json_schema(model)
    if as_json:
        say(json.dumps(document, indent=2))
    elif arrow:
        typer.echo(columns.serialize().to_pybytes(), nl=False)
    else:
        say(title)
        fields = document.get("properties", {})
        rows = [
            (
                column.name,
                str(column.type),
                "nullable" if column.nullable else "not null",
                " ".join(fields.get(column.name, {}).get("description", "").split()),
            )
            for column in columns
        ]
        say_table(rows, 1)


def push(
    target: options.Target,
    catalog: options.Catalog = None,
    owner: options.Owner = None,
    force_untested: Annotated[
        bool, typer.Option("--force-untested", help="Push a pipeline that has no cases.")
    ] = False,
    on_error: options.OnError = options.RowPolicy.RAISE,
    allow_empty: options.AllowEmpty = False,
    verbose: options.Verbose = False,
) -> None:
    """Run the fixtures, check the schema, run the pipeline, and add a release to the catalog."""
    from workbench.cli.targets import find_one
    from workbench.records.catalog.compatibility import IncompatibleSchemaError
    from workbench.records.catalog.datasets import push as push_release
    from workbench.records.fixtures import FixtureFailure
    from workbench.records.store.manifest import counts

    with command(verbose) as outcome:
        found, began = find_one(target), perf_counter()
        try:
            release = push_release(
                found.pipeline,
                catalog,
                owner=owner,
                force_untested=force_untested,
                on_error=on_error.value,
                allow_empty=allow_empty,
            )
        except FixtureFailure as failure:
            say_report(failure.report)
            untested = "Add a case, or pass --force-untested."
            remedy = "Make the cases pass." if failure.report.cases else untested
        except IncompatibleSchemaError as refusal:
            _say_check(found.ref, refusal.report)
            remedy = "Change the version or the schema."
        else:
            say(release.ref)
            say(f"{counts(release.manifest)} · {perf_counter() - began:.1f}s", 1)
            say(str(release.manifest.content_hash), 1, "detail")
            return
        say(f"Nothing was pushed. {remedy}", tone="error", err=True)
        outcome.failed = True


def _say_check(title: str, report: "CompatReport") -> None:
    verdict, *changes = str(report).split("\n")
    say(title)
    say(verdict, 1, None if report.ok else "error")
    for change in changes:
        say(change, 1, "detail")
