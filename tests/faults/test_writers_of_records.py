import pytest

from tests.faults.proving import Survives
from tests.faults.proving import put_through as put_through
from tests.faults.writers import RECORDS


class TestWriter(Survives):
    @pytest.fixture(params=RECORDS)
    def writer(self, request):
        return request.param


@pytest.mark.parametrize(
    ("writer", "mishap", "complaint"),
    [
        ("in place", "kill in mid-write", "The file is torn"),
        ("in place", "no more bytes", "The file is torn"),
        ("untidy", "kill", "Litter is left"),
        ("untidy", "no rename", "No space left on device"),
    ],
)
def test_the_trials_catch_a_broken_writer(put_through, writer, mishap, complaint):
    with pytest.raises(AssertionError, match=complaint):
        put_through(writer, mishap, 3)
