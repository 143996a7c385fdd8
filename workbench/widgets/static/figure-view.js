// A figure by itself.

import { fill, h } from "./dom.js";
import { createFigure } from "./figure.js";
import { connect } from "./kernel.js";

export function render({ model, el }) {
  const kernel = connect(model);
  const figure = createFigure(kernel, { label: "Figure", config: { displaylogo: false, typesetMath: false } });
  fill(el, h(".root.lone-figure", {}, figure.element));
  figure.show(model.get("_figure"));
  return () => [figure, kernel].forEach((part) => part.close());
}
