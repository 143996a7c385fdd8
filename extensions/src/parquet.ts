// Double-clicking a Parquet file, which JupyterLab would try to read as text.

import { ILabShell, type JupyterFrontEnd, type JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ABCWidgetFactory, type DocumentRegistry, DocumentWidget, TextModelFactory } from "@jupyterlab/docregistry";
import type { Contents } from "@jupyterlab/services";
import { spreadsheetIcon, Toolbar } from "@jupyterlab/ui-components";
import { Widget } from "@lumino/widgets";

import { openInWorkbench } from "./files";

const FILE_TYPE = "parquet";
const UNREAD = "workbench-unread";

/** With no format, JupyterLab asks the server about the file but not for its content. */
class UnreadModelFactory extends TextModelFactory {
  override get name(): string {
    return UNREAD;
  }

  override get fileFormat(): Contents.FileFormat {
    return null;
  }
}

/** Opening a file must give a document, so this gives an empty one that makes way for the notebook. */
class HandOverFactory extends ABCWidgetFactory<DocumentWidget> {
  constructor(private readonly app: JupyterFrontEnd) {
    super({ name: "Workbench", modelName: UNREAD, fileTypes: [FILE_TYPE], defaultFor: [FILE_TYPE], readOnly: true });
  }

  protected createNewWidget(context: DocumentRegistry.Context): DocumentWidget {
    // The default toolbar lays itself out later, and throws if it is gone by then.
    const placeholder = new DocumentWidget({ content: new Widget(), toolbar: new Toolbar(), context });
    // Gone before the server answers, or JupyterLab would copy the whole file as a checkpoint.
    queueMicrotask(() => placeholder.dispose());
    void openInWorkbench(this.app, context.path);
    return placeholder;
  }
}

export const parquet: JupyterFrontEndPlugin<void> = {
  id: "data-workbench:parquet",
  description: "Opens Parquet files in Workbench, unless another extension opens them.",
  autoStart: true,
  optional: [ILabShell],
  activate(app, shell: ILabShell | null) {
    // Notebook 7 opens each document again in a browser tab, which would make a second notebook.
    if (!shell) return;
    const registry = app.docRegistry;
    void app.started.then(() => {
      if (registry.getFileTypesForPath("any.parquet").length > 0) return;
      registry.addFileType({
        name: FILE_TYPE,
        displayName: "Parquet",
        extensions: [".parquet", ".parq", ".pq"],
        mimeTypes: ["application/vnd.apache.parquet"],
        fileFormat: "base64",
        icon: spreadsheetIcon,
      });
      registry.addModelFactory(new UnreadModelFactory());
      registry.addWidgetFactory(new HandOverFactory(app));
    });
  },
};
