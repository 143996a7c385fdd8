"""`%%workbench`, `%workbench on` and `%workbench off`.

A recorded cell is an ordinary cell with its syntax tree rewritten, so that IPython treats its last
expression, its errors and its `await` as usual. Nothing heavy is imported until one is run.
"""

import ast
import re
from typing import TYPE_CHECKING, Any

from workbench.engine.run.observers import observers
from workbench.io.ipython import current_shell
from workbench.widgets.notebook import cells

if TYPE_CHECKING:
    from workbench.stepping.ways_in.notebook_cells import Cell

_HEADER = re.compile(r"\s*%%workbench[ \t]*(#.*)?(\r?\n|\Z)")


class Magics:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.is_on = False
        self._running: list[tuple[Cell | None, bool]] = []
        """Each cell that is under way, with whether it is to be shown. One may run another."""
        self._unread: Cell | None = None
        self._variables: dict[str, Any] = {}

    def workbench(self, line: str, cell: str | None = None) -> None:
        """Step through plain pandas code.

        `%%workbench` above a cell runs it as usual, and shows its steps.
        `%workbench on` records every later cell, so that `wb.show(df)` opens the steps that made
        `df`. `%workbench off` ends that.
        """
        from IPython.core.error import UsageError

        if cell is not None and not line.strip():
            self.shell.run_cell(f"%%workbench\n{cell}")
        elif cell is None and line.strip() in ("on", "off"):
            self.is_on = line.strip() == "on"
            self._variables.clear()
        else:
            raise UsageError(
                "Write `%%workbench` alone on a cell's first line, or `%workbench on` or `off`."
            )

    def before_cell(self, info: Any) -> None:
        is_shown = bool(_HEADER.match(info.raw_cell or ""))
        self._unread = None
        if is_shown or self.is_on:
            from workbench.stepping.ways_in.notebook_cells import Cell

            self._unread = Cell(self._variables)
        self._running.append((self._unread, is_shown))

    def visit(self, tree: ast.Module) -> ast.Module:
        """IPython also sends the code of `%time` and the like here, after the cell's own."""
        cell, self._unread = self._unread, None
        if cell is None:
            return tree
        if self.shell.ast_node_interactivity == "last_expr_or_assign":
            _add_assigned_value(tree)
        return cell.rewritten(tree)

    def after_cell(self, result: Any) -> None:
        cell, is_shown = self._running.pop() if self._running else (None, False)
        self._unread = None
        if cell is None:
            return
        trace = cell.finish(result and result.error_in_exec, self.shell.user_ns)
        if not is_shown or (result and result.error_before_exec):
            return
        if trace.steps:
            self._show(trace)
        elif trace.ok:
            print("This cell made no table, so it has no steps to show.")

    def _show(self, trace: Any) -> None:
        from IPython.display import display

        if hasattr(self.shell, "kernel"):
            from workbench.widgets.opening import show_cell

            trace = show_cell(trace)
        display(trace)


def _add_assigned_value(tree: ast.Module) -> None:
    """IPython would, but an assignment is no longer the last statement once it is rewritten."""
    match tree.body[-1:]:
        case [
            ast.Assign([ast.Name(name)])
            | ast.AugAssign(ast.Name(name))
            | ast.AnnAssign(ast.Name(name))
        ]:
            shown = ast.copy_location(ast.Expr(ast.Name(name, ast.Load())), tree.body[-1])
            tree.body.append(ast.fix_missing_locations(shown))


def _without_header(lines: list[str]) -> list[str]:
    """It becomes a comment, so that the lines keep the numbers that the editor shows."""
    return [f"# {lines[0]}", *lines[1:]] if lines and _HEADER.fullmatch(lines[0]) else lines


def register(shell: Any) -> None:
    if any(isinstance(each, Magics) for each in shell.ast_transformers):
        return
    magics = Magics(shell)
    shell.register_magic_function(magics.workbench, "line_cell")
    shell.input_transformers_cleanup.append(_without_header)
    shell.ast_transformers.append(magics)
    shell.events.register("pre_run_cell", magics.before_cell)
    shell.events.register("post_run_cell", magics.after_cell)
    cells.listen(shell)
    observers.add(_after_trace)


def _after_trace(trace: Any) -> None:
    if current_shell() is not None:
        from workbench.widgets.notebook.definitions import note_traced

        note_traced(trace)
