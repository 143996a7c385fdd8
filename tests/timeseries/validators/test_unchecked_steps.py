import pytest

import workbench.timeseries as ts
from workbench.engine.lookahead import Lookaheads


@pytest.mark.parametrize(("allow", "valid"), [((), False), ("Own", True)])
def test_a_step_that_could_not_be_checked_passes_only_on_trust(allow, valid):
    found = Lookaheads(unprobed={"Own": "it raised"})

    assert ts.LookaheadValidator(allow=allow).judge(found).is_valid is valid
