// The command behind a widget's "Insert as cell".

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { INotebookTracker, NotebookActions, type NotebookPanel } from "@jupyterlab/notebook";

/** Also the name of the event by which a widget asks. If nobody cancels it, the widget copies the code. */
const INSERT = "workbench:insert-cell";

function isWritable({ context }: NotebookPanel): boolean {
  return !context.model.readOnly && context.contentsModel?.writable !== false;
}

async function insertBelowActiveCell({ content: notebook, context }: NotebookPanel, source: string): Promise<void> {
  const index = notebook.activeCellIndex + 1;
  context.model.sharedModel.insertCell(index, { cell_type: "code", source, metadata: { trusted: true } });
  notebook.activeCellIndex = index;
  notebook.deselectAll();
  await notebook.scrollToItem(index, "smart");
  // Otherwise the widget keeps the focus, and Shift+Enter does not reach the new cell.
  await NotebookActions.focusActiveCell(notebook, { waitUntilReady: true, preventScroll: true });
}

export const insertCell: JupyterFrontEndPlugin<void> = {
  id: "data-workbench:insert-cell",
  description: "Inserts a widget's code below the cell that shows the widget.",
  autoStart: true,
  requires: [INotebookTracker],
  activate(app, notebooks: INotebookTracker) {
    app.commands.addCommand(INSERT, {
      label: "Insert Code as Cell",
      execute({ code, notebook }) {
        const panel = notebook ? notebooks.find(({ id }) => id === notebook) : notebooks.currentWidget;
        return panel && isWritable(panel) && typeof code === "string" ? insertBelowActiveCell(panel, code) : undefined;
      },
    });

    document.addEventListener(INSERT, (event) => {
      const code: unknown = event instanceof CustomEvent ? event.detail?.code : undefined;
      const holders = event.composedPath();
      const holds = ({ node }: { node: HTMLElement }): boolean => holders.includes(node);
      // A console's output and a linked output view lie in no notebook.
      const panel = notebooks.find(holds);
      const index = panel?.content.widgets.findIndex(holds) ?? -1;
      if (!panel || index < 0 || !isWritable(panel) || typeof code !== "string") return;
      event.preventDefault();
      panel.content.activeCellIndex = index;
      void app.commands.execute(INSERT, { code, notebook: panel.id });
    });
  },
};
