// What the widgets' modules rely on, beyond TypeScript's own description of a browser.

export {};

declare global {
  interface Element {
    /** The browser turns the value into text, which is what ARIA's states and numbers need. */
    setAttribute(name: string, value: number | boolean): void;
  }

  /** An element that plotly has drawn in. */
  interface PlotlyElement extends HTMLDivElement {
    layout: any;
    on(event: `plotly_${string}`, listener: (detail: any) => void): void;
  }
}
