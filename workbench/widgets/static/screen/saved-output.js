// The kernel renews the output that a notebook is saved with. JupyterLab drops such an update once
// the page has been reloaded, so there the view makes it itself.

const WIDGET = "application/vnd.jupyter.widget-view+json";

export async function renewSavedOutput(model, kernel) {
  const cells = model.widget_manager?.context?.model?.cells;
  const reply = cells && (await kernel.ask("static").catch(() => null));
  for (const { outputs } of reply ? cells : []) {
    for (let at = 1; at < (outputs?.length ?? 0); at++) {
      const html = outputs.get(at).data[WIDGET]?.model_id === reply.model && outputs.get(at - 1).data["text/html"];
      if (html && html !== reply.data["text/html"]) outputs.set(at - 1, { output_type: "display_data", data: reply.data, metadata: {} });
    }
  }
}
