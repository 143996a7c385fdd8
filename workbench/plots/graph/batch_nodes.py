"""URLs, fetch batches and the dataset, as further boxes around a graph of steps."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

from workbench.engine.context import Provenance
from workbench.engine.plan.captions import Capability
from workbench.engine.trace.tree import Trace
from workbench.engine.wording import count

_MOST_URLS, _MOST_BATCHES = 7, 2


@dataclass(frozen=True)
class Box:
    title: str
    detail: str
    hint: str
    step: str
    """The step that a click on it selects."""


def batch_nodes(trace: Trace) -> tuple[dict[str, Box], list[tuple[str, str]]]:
    """Boxes by name, and the edges that join them to the steps."""
    boxes: dict[str, Box] = {}
    edges: list[tuple[str, str]] = []
    if Capability.BATCHES not in trace.overview.capabilities:
        return boxes, edges
    result = trace.result
    kept = set() if result is None else set(result.index)
    for step in trace.steps:
        for urls in _grouped([batch for batch in step.provenance if batch.rows is not None]):
            url = f"url {len(boxes)}"
            boxes[url] = _url_box(urls, step.name)
            for batches in [[batch] for batch in urls] if len(urls) <= _MOST_BATCHES else [urls]:
                name = f"batch {len(boxes)}"
                rows = [row for batch in batches for row in batch.rows or ()]
                survived = "" if result is None else f", {len(kept.intersection(rows)):,} kept"
                times = sorted(batch.fetched_at for batch in batches)
                title = "Batch" if len(batches) == 1 else f"{len(batches):,} batches"
                hint = f"Fetched {times[0]:%Y-%m-%d %H:%M:%S %Z}"
                boxes[name] = Box(title, count(len(rows), "row") + survived, hint, step.name)
                edges += [(url, name), (name, step.name)]
    if result is not None and trace.result_step:
        rejected = len({error.row for step in trace.steps for error in step.report.row_errors})
        detail = f"{count(len(result), 'record')}, {rejected:,} rejected"
        boxes["the dataset"] = Box(
            trace.overview.name, detail, "The dataset", trace.result_step.name
        )
        edges.append((trace.result_step.name, "the dataset"))
    return boxes, edges


def _grouped(batches: list[Provenance]) -> list[list[Provenance]]:
    """By URL; or, until few are left, by its pattern, its folder, its host, or not at all."""
    keys: list[Callable[[str], str]] = [
        str,
        lambda url: re.sub(r"\d+", "", url),
        lambda url: url.partition("?")[0].rpartition("/")[0],
        lambda url: urlsplit(url).netloc,
    ]
    for key in keys:
        groups = defaultdict(list)
        for batch in batches:
            groups[key(batch.location)].append(batch)
        if len(groups) <= _MOST_URLS:
            return list(groups.values())
    return [batches]


def _url_box(batches: list[Provenance], step: str) -> Box:
    urls = list(dict.fromkeys(batch.location for batch in batches))
    place, _, last = urls[0].rstrip("/").rpartition("/")
    if len(urls) == 1:
        return Box(
            last if len(last) <= 22 else f"{last[:10]}…{last[-11:]}",
            urlsplit(urls[0]).netloc or place or "local file",
            urls[0],
            step,
        )
    hint = "\n".join([*urls[:5], "…"][: len(urls)])
    return Box(count(len(urls), "URL"), f"{place.rpartition('://')[2]}/…", hint, step)
