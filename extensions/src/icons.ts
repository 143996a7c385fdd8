import { LabIcon } from "@jupyterlab/ui-components";

// The theme's own colour, so that the lines show on light and dark backgrounds.
const PEN = 'fill="none" stroke="var(--jp-brand-color1)" stroke-width="1.7" stroke-linecap="round" stroke-linejoin="round"';

function icon(name: string, shapes: string): LabIcon {
  const svgstr = `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24"><g ${PEN}>${shapes}</g></svg>`;
  return new LabIcon({ name: `workbench:${name}`, svgstr });
}

export const tourIcon = icon("tour", '<circle cx="12" cy="12" r="9.5"/><path d="m16.5 7.5-2.7 6.3-6.3 2.7 2.7-6.3z"/>');
export const joinIcon = icon("join", '<circle cx="8.5" cy="12" r="6.5"/><circle cx="15.5" cy="12" r="6.5"/>');
export const timeSeriesIcon = icon("timeseries", '<path d="M3 3v18h18M6.5 15.5l3.5-7 4 7.5 3-10 3.5 5"/>');
export const tableIcon = icon("table", '<rect x="2.5" y="4" width="19" height="16" rx="2"/><path d="M2.5 9.3h19M2.5 14.7h19M9 4v16"/>');
export const graphIcon = icon(
  "graph",
  '<circle cx="5" cy="5.5" r="2.7"/><circle cx="5" cy="18.5" r="2.7"/><circle cx="19" cy="12" r="2.7"/><path d="m7.5 6.7 9 4.1m-9 6.5 9-4.1"/>',
);
