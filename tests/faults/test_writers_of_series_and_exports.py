import pytest

from tests.faults.proving import Survives
from tests.faults.proving import put_through as put_through
from tests.faults.writers import EXPORTS, TIME_SERIES


class TestWriter(Survives):
    @pytest.fixture(params=[*TIME_SERIES, *EXPORTS])
    def writer(self, request):
        return request.param
