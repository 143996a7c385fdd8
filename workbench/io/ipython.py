"""Finding the IPython shell that this code runs in, without importing IPython."""

import sys
from typing import Any


def current_shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
