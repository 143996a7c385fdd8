"""The Fetch panel: each request that the sources made, and what their rows look like."""

from typing import Any

import pandas as pd

from workbench.engine.plan.captions import Capability
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.wording import stretch
from workbench.widgets.panels.base import Panel, describe_provenance


class FetchPanel(Panel):
    name = "fetch"
    title = "Fetch"
    needs = frozenset({Capability.REQUESTS})
    per_pipeline = True
    commands = ("expire",)

    def ask_sources(self, rows: int) -> list[dict[str, Any]]:
        sources = [step for step in self.trace.steps if step.kind == "source"]
        return [self._source(step, rows) for step in sources]

    def ask_expire(self, step: str, start: str, end: str) -> None:
        cache = self.plan.step(self.step(step).name).cache
        assert cache
        cache.expire(pd.Timestamp(start), pd.Timestamp(end))

    def _held(self, step: StepRecord, most: int) -> dict[str, Any] | None:
        planned = self.plan.by_name.get(step.name)
        if planned is None or (cache := planned.cache) is None:
            return None
        spans, zone = cache.spans(), self.plan.timezone or "UTC"
        return {
            "location": cache.location(),
            "count": len(spans),
            "spans": [
                {
                    "start": span.start.isoformat(),
                    "end": span.end.isoformat(),
                    "where": stretch(span.start.tz_convert(zone), span.end.tz_convert(zone)),
                    "rows": int(span.rows),
                    "empty": int(span.empty_cells),
                    "fetchedAt": span.fetched_at.timestamp(),
                }
                for span in spans[:most]
            ],
        }

    def _source(self, step: StepRecord, most: int) -> dict[str, Any]:
        requests = sorted(step.report.requests, key=lambda request: request.started_at)
        return {
            "step": step.path,
            "title": step.label,
            "outcome": step.outcome(with_diff=False),
            "failed": step.error is not None,
            "requestCount": len(requests),
            "requests": [
                {
                    "url": request.url,
                    "status": request.status,
                    "size": request.size,
                    "seconds": request.seconds,
                    "retries": request.retries,
                    "cached": request.cached,
                    "whole": request.whole,
                    "error": request.error,
                }
                for request in requests[:most]
            ],
            "batchCount": len(step.provenance),
            "batches": [
                describe_provenance(batch)
                | {"rows": None if batch.rows is None else len(batch.rows)}
                for batch in step.provenance[:most]
            ],
            "held": self._held(step, most),
            "tallies": self.describe_tallies(step),
        }
