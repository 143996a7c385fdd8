// Two tutorials and a new pipeline of each form, as launcher cards and in the command palette.

import type { JupyterFrontEnd, JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette } from "@jupyterlab/apputils";
import { URLExt } from "@jupyterlab/coreutils";
import { IDefaultFileBrowser } from "@jupyterlab/filebrowser";
import { ILauncher } from "@jupyterlab/launcher";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { ServerConnection } from "@jupyterlab/services";

import { graphIcon, joinIcon, tableIcon, timeSeriesIcon, tourIcon } from "./icons";
import { openNotebook, reporting, startNotebook } from "./notebooks";
import { builderCell, stringLiteral } from "./python";

const CATEGORY = "Workbench";
const BELOW_NOTEBOOKS = 10;
const TUTORIALS = [
  { name: "tour", card: "Tour", label: "Open the Workbench Tour", icon: tourIcon },
  { name: "joins", card: "Debug pandas", label: "Open the Tutorial on Debugging pandas", icon: joinIcon },
];
const FORMS = [
  { form: "timeseries", card: "Time series", label: "New Time-Series Pipeline", icon: timeSeriesIcon },
  { form: "records", card: "Records", label: "New Record Pipeline", icon: tableIcon },
  { form: "assets", card: "Assets", label: "New Asset Pipeline", icon: graphIcon },
];

async function openTutorial(app: JupyterFrontEnd, name: string): Promise<NotebookPanel | undefined> {
  const settings = app.serviceManager.serverSettings;
  const url = URLExt.join(settings.baseUrl, "workbench/tutorials");
  const response = await ServerConnection.makeRequest(url, { method: "POST" }, settings);
  if (response.status === 404 || response.status === 405) {
    throw new Error("This server has not loaded Workbench. Run `jupyter server extension enable workbench.server_extension`, and restart it.");
  }
  if (!response.ok) throw await ServerConnection.ResponseError.create(response);
  const { folder }: { folder: string } = await response.json();
  return openNotebook(app, `${folder}/${name}.ipynb`);
}

export const launcher: JupyterFrontEndPlugin<void> = {
  id: "data-workbench:launcher",
  description: "Opens the tutorials, and starts a pipeline of each form.",
  autoStart: true,
  optional: [ILauncher, ICommandPalette, IDefaultFileBrowser],
  activate(app, cards: ILauncher | null, palette: ICommandPalette | null, browser: IDefaultFileBrowser | null) {
    function offer(command: string, rank: number): void {
      cards?.add({ command, category: CATEGORY, categoryRank: BELOW_NOTEBOOKS, rank, args: { onCard: true } });
      palette?.addItem({ command, category: CATEGORY, rank });
    }

    TUTORIALS.forEach(({ name, card, label, icon }, position) => {
      const command = `workbench:open-${name}`;
      app.commands.addCommand(command, {
        label: ({ onCard }) => (onCard ? card : label),
        caption: label,
        icon: ({ onCard }) => (onCard ? icon : undefined),
        execute: () => reporting("Cannot open the tutorial", openTutorial(app, name)),
      });
      offer(command, position);
    });

    FORMS.forEach(({ form, card, label, icon }, position) => {
      const command = `workbench:new-${form}`;
      app.commands.addCommand(command, {
        label: ({ onCard }) => (onCard ? card : label),
        caption: label,
        icon: ({ onCard }) => (onCard ? icon : undefined),
        execute({ cwd }) {
          const folder = typeof cwd === "string" ? cwd : (browser?.model.path ?? "");
          const source = builderCell(`form=${stringLiteral(form)}`);
          return reporting("Cannot create the notebook", startNotebook(app, folder, form, source));
        },
      });
      offer(command, TUTORIALS.length + position);
    });
  },
};
