// Everything that the page shows follows from this state, which lives in the URL.

/** @typedef {[number, number]} Point */

export const DEPTHS = [1, 2, 3, 4, 5, 6];
export const SERIES_DEPTHS = [1, 2, 3, 4];
/** In the order that they apply. */
export const STEPS = ["log", "cumsum", "time", "basepoint", "lead_lag", "invisibility_reset"];
const TABS = ["draw", "reconstruct", "series"];

function read() {
  const fields = new URLSearchParams(location.hash.slice(1));
  /** @param {string} name @param {string} usual */
  const list = (name, usual) => (fields.get(name) ?? usual).split(",").filter(Boolean);
  /** @param {string} name @param {string} usual */
  const numbers = (name, usual) => list(name, usual).map(Number).filter(Number.isFinite);
  const flat = numbers("points", "-3.5,-2,0,-3,1,2.5,3.5,2");
  return {
    tab: TABS.find((tab) => tab === fields.get("tab")) ?? "draw",
    points: flat.flatMap((x, at) => (at % 2 ? [/** @type {Point} */ ([flat[at - 1], x])] : [])),
    depth: DEPTHS.find((depth) => `${depth}` === fields.get("depth")) ?? 3,
    log: fields.get("log") === "true",
    solved: fields.get("solved") === "true",
    values: numbers("values", "1,3,2,5,4,7,5,6"),
    augment: STEPS.filter((step) => list("augment", "lead_lag").includes(step)),
    seriesDepth: SERIES_DEPTHS.find((depth) => `${depth}` === fields.get("seriesDepth")) ?? 2,
    axes: list("axes", ""),
  };
}

export const state = read();
/** @type {(() => void)[]} */
const watchers = [];
let saving = 0;

/** Calls `render` now, and after every change. @param {() => void} render */
export function watch(render) {
  watchers.push(render);
  render();
}

/** @param {Partial<typeof state>} changes */
export function update(changes) {
  // A curve found for another target would mislead.
  Object.assign(state, (changes.points || changes.depth) && { solved: false }, changes);
  for (const render of watchers) render();
  // Browsers limit how often the address may change.
  clearTimeout(saving);
  saving = setTimeout(() => {
    const fields = Object.entries(state).map(([name, value]) => `${name}=${value}`);
    history.replaceState(null, "", `#${fields.join("&").replaceAll("+", "")}`);
  }, 120);
}

addEventListener("hashchange", () => update(read()));
