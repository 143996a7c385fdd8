import pytest

from tests.faults.proving import Survives
from tests.faults.proving import put_through as put_through
from tests.faults.writers import ASSETS, RUNS


class TestWriter(Survives):
    @pytest.fixture(params=[*ASSETS, *RUNS])
    def writer(self, request):
        return request.param
