"""Past runs, as `wb.runs()` lists them: opening one, and running today's code on what it kept."""

from workbench.journal.keeper import NotKeptError
from workbench.past_runs.listing import Runs, runs
from workbench.past_runs.past_run import PastRun, RunRecordError

__all__ = ["NotKeptError", "PastRun", "RunRecordError", "Runs", "runs"]
