// Making a notebook of one cell, and running it.

import type { JupyterFrontEnd } from "@jupyterlab/application";
import { showErrorMessage } from "@jupyterlab/apputils";
import { NotebookActions, NotebookPanel } from "@jupyterlab/notebook";
import { type Contents, type KernelSpec, ServerConnection } from "@jupyterlab/services";

const NAMES_TRIED = 100;
// In characters of up to four bytes, of which a file's name may have 255.
const LONGEST_STEM = 50;

/** A command's failure would otherwise reach only the browser's console. */
export async function reporting<Result>(title: string, work: Promise<Result>): Promise<Result | undefined> {
  try {
    return await work;
  } catch (error) {
    void showErrorMessage(title, error instanceof Error ? error : String(error));
    return undefined;
  }
}

export async function openNotebook(app: JupyterFrontEnd, path: string): Promise<NotebookPanel | undefined> {
  const opened: unknown = await app.commands.execute("docmanager:open", { path, factory: "Notebook" });
  return opened instanceof NotebookPanel ? opened : undefined;
}

/** Resolves once the notebook is open. The cell runs when its kernel has started. */
export async function startNotebook(
  app: JupyterFrontEnd,
  folder: string,
  title: string,
  source: string,
): Promise<NotebookPanel | undefined> {
  const { contents, kernelspecs } = app.serviceManager;
  await kernelspecs.ready;
  const kernel = pythonKernel(kernelspecs.specs);
  const content = {
    nbformat: 4,
    nbformat_minor: 5,
    metadata: kernel ? { kernelspec: { name: kernel.name, display_name: kernel.display_name, language: "python" } } : {},
    cells: [{ id: "builder", cell_type: "code", source, metadata: {}, outputs: [], execution_count: null }],
  };
  // Saving under a name of our choice would replace a notebook that has it. Renaming never does.
  const { path } = await contents.newUntitled({ path: folder, type: "notebook" });
  await contents.save(path, { type: "notebook", format: "json", content });
  const panel = await openNotebook(app, await rename(contents, path, title));
  if (panel) void run(panel);
  return panel;
}

function pythonKernel(specs: KernelSpec.ISpecModels | null): KernelSpec.ISpecModel | undefined {
  return [specs?.default, "python3"]
    .map((name) => (name ? specs?.kernelspecs[name] : undefined))
    .find((spec) => spec?.language.toLowerCase() === "python");
}

/** Gives the notebook the first free name of title.ipynb, title-2.ipynb…, and returns its path. */
async function rename(contents: Contents.IManager, path: string, title: string): Promise<string> {
  const words = title.match(/[\p{L}\p{M}\p{N}_-]+/gu) ?? ["pipeline"];
  const stem = [...words.join("-")].slice(0, LONGEST_STEM).join("");
  const folder = folderOf(contents, path);
  const listing: Contents.IModel[] = (await contents.get(folder)).content;
  const taken = new Set(listing.map(({ name }) => name));
  for (let number = 1; number <= NAMES_TRIED; number++) {
    const name = number === 1 ? `${stem}.ipynb` : `${stem}-${number}.ipynb`;
    if (taken.has(name)) continue;
    try {
      return (await contents.rename(path, contents.resolvePath(folder, name))).path;
    } catch (error) {
      if (!(error instanceof ServerConnection.ResponseError && error.response.status === 409)) throw error;
    }
  }
  return path;
}

export function folderOf(contents: Contents.IManager, path: string): string {
  return contents.resolvePath(path, "..");
}

async function run(panel: NotebookPanel): Promise<void> {
  await panel.context.ready;
  await panel.sessionContext.ready;
  // Notebook 7 opens a notebook in another browser tab, and discards the panel in this one.
  if (!panel.isDisposed) await NotebookActions.runAll(panel.content, panel.sessionContext);
}
