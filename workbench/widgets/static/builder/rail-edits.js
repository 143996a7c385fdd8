// Reordering and removing the rail's items, by dragging or by keys.

const ITEM = "application/x-workbench-item";

/** Attributes for a row, or with no row for the group's heading, which stands for its first place. */
export function editHandlers(app, group, row) {
  if (!group.noun || (row && !row.item)) return {};
  const unmark = (event) => event.currentTarget.removeAttribute("data-drop");
  function side(event) {
    const { top, height } = event.currentTarget.getBoundingClientRect();
    return row && event.clientY < top + height / 2 ? "before" : "after";
  }
  return {
    draggable: row && "true",
    ondragstart: (event) => event.dataTransfer.setData(ITEM, row.item),
    ondragover(event) {
      if (!event.dataTransfer.types.includes(ITEM)) return;
      event.preventDefault();
      event.currentTarget.setAttribute("data-drop", side(event));
    },
    ondragleave: unmark,
    ondrop(event) {
      event.preventDefault();
      unmark(event);
      const item = event.dataTransfer.getData(ITEM);
      if (!item || item === row?.item) return;
      const others = group.rows.filter((each) => each.item && each.item !== item);
      app.edit("move", { item, stage: group.stage, position: others.indexOf(row) + Number(side(event) === "after") });
    },
  };
}

/** Whether the key was one that edits. */
export function onEditKey(app, event) {
  const place = app.placeOf(app.item);
  if (!place?.group.noun) return false;
  const { row, stage, position, last } = place;
  const by = event.altKey && { ArrowUp: position > 0 ? -1 : 0, ArrowDown: last ? 0 : 1 }[event.key];
  if (typeof by === "number") app.edit("move", { item: row.item, stage, position: position + by });
  else if (event.key === "Delete") app.edit("remove", { item: row.item });
  else if (event.key === " ") app.edit("switch", { item: row.item, enabled: !row.enabled });
  else return false;
  event.preventDefault();
  return true;
}
