// "Open in Workbench" in the file browser.

import type { JupyterFrontEnd, JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette } from "@jupyterlab/apputils";
import { PathExt } from "@jupyterlab/coreutils";
import { IFileBrowserFactory } from "@jupyterlab/filebrowser";
import type { NotebookPanel } from "@jupyterlab/notebook";

import { tableIcon } from "./icons";
import { folderOf, reporting, startNotebook } from "./notebooks";
import { builderCell, stringLiteral } from "./python";

const OPEN = "workbench:open-file";
const READABLE = /\.((csv|tsv|json|jsonl|ndjson)(\.(gz|bz2|xz|zip))?|parquet|parq|pq|xls[xmb]?|ods|py|yaml|yml)$/i;

/** Starts a notebook beside the file. */
export function openInWorkbench(app: JupyterFrontEnd, path: string): Promise<NotebookPanel | undefined> {
  const { contents } = app.serviceManager;
  const name = PathExt.basename(contents.localPath(path));
  const source = builderCell(stringLiteral(name));
  const started = startNotebook(app, folderOf(contents, path), name.replace(READABLE, ""), source);
  return reporting("Cannot create a notebook beside the file", started);
}

export const files: JupyterFrontEndPlugin<void> = {
  id: "data-workbench:files",
  description: "Starts a pipeline from the file that is selected in the file browser.",
  autoStart: true,
  optional: [IFileBrowserFactory, ICommandPalette],
  activate(app, browsers: IFileBrowserFactory | null, palette: ICommandPalette | null) {
    function selectedPath(): string | undefined {
      const [item, another] = browsers?.tracker.currentWidget?.selectedItems() ?? [];
      return item && !another && item.type !== "directory" && READABLE.test(item.name) ? item.path : undefined;
    }

    app.commands.addCommand(OPEN, {
      label: ({ inPalette }) => (inPalette ? "Open Selected File in Workbench" : "Open in Workbench"),
      caption: "Start a pipeline from this file, in a new notebook beside it",
      icon: ({ inPalette }) => (inPalette ? undefined : tableIcon.bindprops({ stylesheet: "menuItem" })),
      isEnabled: () => selectedPath() !== undefined,
      isVisible: ({ inPalette }) => Boolean(inPalette) || selectedPath() !== undefined,
      execute() {
        const path = selectedPath();
        return path === undefined ? undefined : openInWorkbench(app, path);
      },
    });
    app.contextMenu.addItem({ command: OPEN, selector: '.jp-DirListing-item[data-isdir="false"]', rank: 1.5 });
    palette?.addItem({ command: OPEN, category: "Workbench", args: { inPalette: true } });
  },
};
