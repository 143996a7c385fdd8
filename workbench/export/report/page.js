const config = { displayModeBar: false, responsive: true };
for (const place of document.querySelectorAll("[data-figure]")) {
  const { data, layout } = JSON.parse(place.dataset.figure);
  place.style.height = `${layout.height + 16}px`;
  Plotly.newPlot(place, data, layout, config);
}
