// anywidget takes one module. This one links the rest, which arrive gzipped in the widget's state.

const RELATIVE_IMPORT = /from "(\.[\w./-]+\.js)"/g;

// One copy of each module and style sheet per page, however many widgets there are.
const loaded = (globalThis.__workbenchFiles ??= new Map());

function link(name, files, urls) {
  if (urls.has(name)) return urls.get(name);
  const beside = (other) => new URL(other, `file:///${name}`).pathname.slice(1);
  const code = files[name].replace(RELATIVE_IMPORT, (_, other) => `from "${link(beside(other), files, urls)}"`);
  if (!loaded.has(code)) {
    const named = `${code}\n//# sourceURL=workbench/${name}`;
    loaded.set(code, URL.createObjectURL(new Blob([named], { type: "text/javascript" })));
  }
  return urls.set(name, loaded.get(code)).get(name);
}

function addStyles(files) {
  const css = Object.keys(files).filter((name) => name.endsWith(".css")).map((name) => files[name]).join("\n");
  if (loaded.has(css)) return;
  loaded.set(css, true);
  document.head.append(Object.assign(document.createElement("style"), { textContent: css }));
}

export default {
  async render({ model, el, host }) {
    const text = new Blob([model.get("_files")]).stream().pipeThrough(new DecompressionStream("gzip"));
    const files = await new Response(text).json();
    addStyles(files);
    const urls = new Map();
    // By its file name, whichever folder it is in.
    const load = (name) => import(link(Object.keys(files).find((path) => path.split("/").pop() === name), files, urls));
    const { render } = await load(model.get("_entry"));
    return render({ model: { ...model, host }, el, load });
  },
};
