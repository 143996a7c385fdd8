"""A number that was worked out from `len`, `shape` or `size` alone, and then put in a cell."""

from workbench.engine.links import Link, Rows, Sentence, index_level
from workbench.engine.wording import count
from workbench.stepping.operation import Operation
from workbench.stepping.rules.tools.alignment import is_labelled
from workbench.stepping.rules.tools.registry import rule


@rule("builtins.len")
def row_count(operation: Operation) -> list[Link]:
    """The call's arguments are the names of its operands."""
    named = zip(operation.call.args or (), operation.operands, strict=True)
    counted = " and ".join(f"{name} ({count(len(each.table), 'row')})" for name, each in named)
    says = Sentence("{code}, from counting the rows of {counted}", facts={"counted": counted})
    return [
        Link(
            operand.input,
            {0: (index_level() if is_labelled(operand.value) else 0,)},
            Rows.all(1, len(operand.table)),
            says=says,
        )
        for operand in operation.operands
    ]
