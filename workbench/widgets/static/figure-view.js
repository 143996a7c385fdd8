// A figure by itself.

import { fill, h } from "./core/dom.js";
import { connect } from "./core/kernel.js";
import { createFigure } from "./panels/plots/figure.js";

export function render({ model, el }) {
  const kernel = connect(model);
  const figure = createFigure(kernel, { label: "Figure", config: { displaylogo: false, typesetMath: false } });
  fill(el, h(".root.lone-figure", {}, figure.element));
  figure.show(model.get("_figure"));
  return () => [figure, kernel].forEach((part) => part.close());
}
