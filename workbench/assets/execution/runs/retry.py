"""How often an asset is attempted, and how long it waits in between."""

import random

from pydantic import BaseModel, ConfigDict, Field

from workbench.engine.params.help import add_parameter_help


@add_parameter_help
class RetryPolicy(BaseModel):
    """How often a failed asset is attempted, and how long to wait in between."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    max_attempts: int = Field(default=3, ge=1, description="Attempts in all, with the first.")
    delay: float = Field(default=5.0, ge=0, description="Seconds before the second attempt.")
    backoff: float = Field(default=2.0, ge=1, description="How much longer each later wait is.")
    max_delay: float = Field(default=3600.0, ge=0, description="The longest wait, in seconds.")
    jitter: float = Field(default=0.1, ge=0, le=1, description="Random share added or taken off.")

    def retryable(self, error: BaseException) -> bool:
        """Override this to give up at once on some errors."""
        return True

    def delay_before(self, attempt: int) -> float:
        """Seconds to wait before this attempt; the first is number 1."""
        if attempt < 2 or not self.delay:
            return 0.0
        try:
            wait = min(self.delay * self.backoff ** (attempt - 2), self.max_delay)
        except OverflowError:
            wait = self.max_delay
        return wait * (1 + random.uniform(-self.jitter, self.jitter))
