// Pressing the mouse elsewhere ends an edit in a text box. If the view were redrawn for that edit
// before the button came up again, the click would be lost with the element under it.

/** @type {(() => void)[] | null} */
let held = null;

function release() {
  const due = held ?? [];
  held = null;
  due.forEach((action) => action());
}

// A list that drops down takes the release for itself.
document.addEventListener("mousedown", (event) => {
  release();
  if (event.button === 0 && !(event.target instanceof HTMLSelectElement)) held = [];
}, true);
for (const ending of ["mouseup", "dragstart", "keydown"]) document.addEventListener(ending, release, true);

/** Now; or, while the mouse button is down, just before its click. */
export function afterPress(action) {
  if (held) held.push(action);
  else action();
}
