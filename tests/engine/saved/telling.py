"""All that a trace tells, as text. As a program, it tells of saved traces, without their code."""

import json
import sys
from collections.abc import Mapping
from dataclasses import fields, is_dataclass

import numpy as np
import pandas as pd

import workbench as wb


def plain(value):
    if is_dataclass(value):
        return {each.name: plain(getattr(value, each.name)) for each in fields(value)}
    if isinstance(value, pd.DataFrame):
        return [
            plain(value.index),
            plain(value.columns),
            [plain(c.array) for _, c in value.items()],
        ]
    if isinstance(value, pd.Series):
        return [plain(value.index), repr(value.name), plain(value.array)]
    if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
        return [repr(value.dtype), repr(getattr(value, "names", None)), repr(value.tolist())]
    if isinstance(value, Mapping):
        return [[repr(key), plain(item)] for key, item in value.items()]
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    if isinstance(value, np.ndarray):
        return repr(value.tolist())
    return list(map(plain, value)) if isinstance(value, list | tuple) else repr(value)


def ends(labels):
    return list(labels[:: max(len(labels) * 2 // 3, 1)])


def told_of(step, trace):
    report, path = step.report, trace.path_of(step)
    facts = {
        "step": [step.kind, step.status, step.seconds, step.user_code, step.caption, step.shape],
        "inputs": [given.path for given in step.inputs],
        "outcome": [repr(step), step.failure, step.verdict, step.marks, step.tallies, step.details],
        "frame": step.frame,
        "links": [step.links.inferred, list(step.links), step.join, step.column_origins],
        "diff": step.diff,
        "report": [report.provenance, report.requests, report.row_errors, report.messages],
        "more": [report.skipped_because, report.suggested_arguments, report.settings],
        "rows": list(map(step.row, step.table.index)) if step.on_demand.row else None,
    }
    if step.shape and step.kind != "check" and step.table.index.is_unique:
        rows, columns = ends(step.table.index), step.columns.drop_duplicates(keep=False)
        whys = [trace.explain(column, row, path) for column in columns[-2:] for row in rows]
        facts["why"] = [[repr(why), why.exact, why.origins, why.conditions] for why in whys]
        facts["fate"] = [trace.follow(path, row) for row in rows] if trace.result_step else None
    return {f"{path}: {name}": plain(fact) for name, fact in facts.items()}


def told(trace):
    overview = {**vars(trace.overview), "call": trace.overview.call and trace.overview.call.value}
    overview["arguments"] = [(a.name, str(a.value), a.pinned) for a in overview["arguments"]]
    whole = [repr(trace), trace.ok, overview, trace.files, trace.result, trace.findings, trace.log]
    facts = {"trace": plain(whole)}
    if trace.ok and isinstance(trace.result.index, pd.DatetimeIndex):
        facts["look-ahead"] = repr(trace.lookahead())
    for step in trace.walk():
        facts |= told_of(step, trace)
    return json.loads(json.dumps(facts))


if __name__ == "__main__":
    print(json.dumps({path: told(wb.load(path)) for path in sys.argv[1:]}))
    assert not any(name.startswith(("tests", "workbench.timeseries")) for name in sys.modules)
