"""Who is told of each trace that is made. A notebook loads this early, so it imports nothing."""

from collections.abc import Callable
from typing import Any

observers: set[Callable[[Any], None]] = set()
