// anywidget takes one module. This one links the rest, which arrive as `core/bundle.py` packs them.

// One copy of each module and style sheet per page, however many widgets there are.
const loaded = (globalThis.__workbenchFiles ??= new Map());

function link(name, modules, urls) {
  if (urls.has(name)) return urls.get(name);
  const code = modules[name].map((part, at) => (at % 2 ? link(part, modules, urls) : part)).join("");
  if (!loaded.has(code)) {
    const named = `${code}\n//# sourceURL=workbench/${name}`;
    loaded.set(code, URL.createObjectURL(new Blob([named], { type: "text/javascript" })));
  }
  return urls.set(name, loaded.get(code)).get(name);
}

function addStyles(css) {
  if (loaded.has(css)) return;
  loaded.set(css, true);
  document.head.append(Object.assign(document.createElement("style"), { textContent: css }));
}

export default {
  async render({ model, el, host }) {
    const text = new Blob([model.get("_bundle")]).stream().pipeThrough(new DecompressionStream("gzip"));
    const { entry, modules, styles } = await new Response(text).json();
    addStyles(styles);
    const urls = new Map();
    // By its file name, whichever folder it is in.
    const load = (name) => import(link(Object.keys(modules).find((path) => path.split("/").pop() === name), modules, urls));
    const { render } = await load(entry);
    return render({ model: { ...model, host }, el, load });
  },
};
