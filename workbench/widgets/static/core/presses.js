// What a press of the mouse or of a key may do: one thing, to the element that it was aimed at.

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

/**
 * Now; or, while the mouse button is down, just before its click. Pressing elsewhere ends an edit
 * in a text box, and a view redrawn for that edit would lose the click with the element under it.
 */
export function afterPress(action) {
  if (held) held.push(action);
  else action();
}

const repeats = new WeakSet();

/** Marks a button, such as Next or Undo, of which every press counts however fast they come. */
export function repeating(button) {
  repeats.add(button);
  return button;
}

/** The handler, deaf to further presses until the promise that it returned has settled. */
export function oncePerAnswer(handler) {
  let waiting = false;
  return (event) => {
    if (waiting) return;
    const answer = handler(event);
    if (!(answer instanceof Promise) || repeats.has(event?.currentTarget)) return;
    waiting = true;
    answer.finally(() => (waiting = false));
  };
}

function actsOnce({ target }) {
  const button = target.closest?.(".wb-root button");
  return Boolean(button) && !repeats.has(button);
}

function ignore(event) {
  event.preventDefault();
  event.stopPropagation();
}

// The second half of a double click lands on whatever the first half has put there, such as the
// next case's Accept, so it is dropped wherever it lands.
let firstActed = false;
for (const type of /** @type {const} */ (["mousedown", "click"])) {
  document.addEventListener(type, (event) => {
    if (event.detail > 1 && (firstActed || actsOnce(event))) ignore(event);
    else if (type === "mousedown") firstActed = actsOnce(event);
  }, true);
}

// Enter presses again for as long as it is held, and the focus may have moved to another button.
document.addEventListener("keydown", (event) => {
  const inField = event.target instanceof HTMLInputElement && event.target.closest(".wb-root");
  if (event.repeat && event.key === "Enter" && (inField || actsOnce(event))) ignore(event);
}, true);
