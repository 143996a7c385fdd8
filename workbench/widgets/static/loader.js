// anywidget takes one module. This one links the rest, which arrive as text in the widget's state.

const RELATIVE_IMPORT = /from "\.\/([\w-]+\.js)"/g;

// One copy of each module per page, however many widgets there are.
const urls = (globalThis.__workbenchModules ??= new Map());

function link(name, sources) {
  const code = sources[name].replace(RELATIVE_IMPORT, (_, other) => `from "${link(other, sources)}"`);
  if (!urls.has(code)) {
    const named = `${code}\n//# sourceURL=workbench/${name}`;
    urls.set(code, URL.createObjectURL(new Blob([named], { type: "text/javascript" })));
  }
  return urls.get(code);
}

export default {
  async render({ model, el }) {
    const load = (name) => import(link(name, model.get("_modules")));
    const { render } = await load(model.get("_entry"));
    return render({ model, el, load });
  },
};
