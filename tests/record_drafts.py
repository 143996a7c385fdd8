"""Starting, editing and running record drafts in tests."""

import json
import linecache
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import workbench as wb
from workbench.authoring.records import start_records
from workbench.export.code.script import Script


def start(content, name="plants.json"):
    """From a file in the working folder. Anything but text and bytes is written as JSON."""
    text = content if isinstance(content, str | bytes) else json.dumps(content)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return start_records(name)


def fields(draft):
    return {field.name: field for field in draft.enabled("fields")}


def item(draft, name):
    """A field by its name, or the only item of a stage."""
    named = [one for one in draft.items["fields"] if one.value.name == name]
    return (named or draft.items[name])[0]


def edit(draft, name, /, **changes):
    found = item(draft, name)
    return draft.changed(found.id, value=replace(found.value, **changes)).refreshed(draft)


def values(draft):
    return [draft.enabled(stage.name) for stage in draft.stages]


def previewed(draft):
    """The records as dicts. No row may be rejected."""
    trace = wb.trace(draft.pipeline())
    assert trace.ok, trace
    assert [finding for finding in trace.findings if finding.level == "error"] == []
    return [dict(record) for batch in trace["transform"].value.batches for record in batch.records]


def code_of(draft, *, cell=False, **arguments):
    script = Script()
    draft.write(script, arguments, cell=cell)
    return script.text


def run_cell(code, namespace=None):
    """As a notebook does: with the text known to `linecache` alone."""
    namespace = {"__name__": "__notebook__"} if namespace is None else namespace
    filename = f"<cell {uuid4().hex}>"
    linecache.cache[filename] = (len(code), None, code.splitlines(keepends=True), filename)
    exec(compile(code, filename, "exec"), namespace)
    return namespace
