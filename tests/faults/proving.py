"""What every writer must survive. `WORKBENCH_FAULT_TRIALS=100` tries that many moments of each."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.faults.writers import routes
from tests.servers import serve

# Each of these would start a thread on import.
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "JE_ARROW_MALLOC_CONF": "background_thread:false"}


@pytest.fixture(scope="module")
def put_through(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("needs resource limits, and a fork that is safe without an exec")
    folder = tmp_path_factory.mktemp("writers")
    with serve(routes()) as server:
        settings = {
            "WRITERS_URL": server.url(""),
            "WRITERS_FOLDER": str(folder / "live"),
            "WRITERS_COPIES": str(folder / "copies"),
            "ESKER_CACHE_DIR": "cache",
            "ESKER_CONSUMER_CACHE_DIR": "downloads",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        with subprocess.Popen(
            [sys.executable, "-m", "tests.faults.trials"],
            cwd=Path(__file__).parents[2],
            env=os.environ | _ONE_THREAD | settings,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as trials:

            def ask(writer, mishap, count):
                count = max(count, int(os.environ.get("WORKBENCH_FAULT_TRIALS", 0)))
                print(json.dumps([writer, mishap, count]), file=trials.stdin, flush=True)
                answer = json.loads(trials.stdout.readline())
                assert "error" not in answer, answer["error"]
                return answer["result"]

            yield ask


class Survives:
    """A subclass gives the `writer` fixture."""

    def test_a_kill_leaves_old_or_new_and_the_next_write_clears_up(self, put_through, writer):
        assert put_through(writer, "kill", 2)

    def test_a_kill_inside_a_write_leaves_no_torn_file(self, put_through, writer):
        assert put_through(writer, "kill in mid-write", 1)

    def test_after_an_interrupt_the_same_process_writes_again(self, put_through, writer):
        assert put_through(writer, "interrupt", 1)

    @pytest.mark.parametrize("lack", ["no more bytes", "no new names", "no rename"])
    def test_a_full_disk_is_named_and_loses_nothing(self, put_through, writer, lack):
        assert put_through(writer, lack, 1)

    def test_two_processes_write_one_target_while_a_third_reads(self, put_through, writer):
        assert put_through(writer, "race", 2)
