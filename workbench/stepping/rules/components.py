"""Our own transformers, where a user's code calls them."""

from workbench.engine.links import StatedLinks
from workbench.stepping.operation import Operation
from workbench.stepping.rules.tools.registry import rule


@rule("workbench.transform")
def transformer_call(operation: Operation) -> StatedLinks | None:
    """They lie in a layer above this one, so the transformer itself is asked."""
    ask = getattr(getattr(operation.function, "__self__", None), "_links_of_call_", None)
    if ask is None or len(operation.operands) != 1:
        return None
    return ask(operation.function, operation.operands[0].table, operation.table)
