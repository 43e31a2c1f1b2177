// The parts of the page around the tabs.

import { find } from "./dom.js";
import * as draw from "./draw.js";
import * as reconstruct from "./reconstruct.js";
import * as series from "./series.js";
import { state, update, watch } from "./state.js";

/** @type {Record<string, {python: () => string}>} */
const VIEWS = { draw, reconstruct, series };
const tabs = [...document.querySelectorAll("button")].filter((button) => button.dataset.tab);
const [error, copy] = [find("error", HTMLElement), find("copy", HTMLButtonElement)];

for (const [at, tab] of tabs.entries()) {
  tab.addEventListener("click", () => {
    error.hidden = true;
    update({ tab: tab.dataset.tab });
  });
  tab.addEventListener("keydown", (event) => {
    const step = ["ArrowLeft", "", "ArrowRight"].indexOf(event.key) - 1;
    if (step < -1) return;
    const next = tabs[(at + step + tabs.length) % tabs.length];
    next.click();
    next.focus();
  });
}

watch(() => {
  for (const tab of tabs) {
    tab.ariaSelected = `${tab.dataset.tab === state.tab}`;
    tab.tabIndex = tab.dataset.tab === state.tab ? 0 : -1;
  }
  for (const part of document.querySelectorAll("[data-tabs]")) {
    part.toggleAttribute("hidden", !part.matches(`[data-tabs~="${state.tab}"]`));
  }
});

/** @param {string} message */
function report(message) {
  error.textContent = message.charAt(0).toUpperCase() + message.slice(1);
  error.hidden = !message;
}

addEventListener("problem", (event) => report(event instanceof CustomEvent ? event.detail : ""));

copy.addEventListener("click", async () => {
  try {
    await navigator.clipboard.writeText(`import sigpath as sp\n\n${VIEWS[state.tab].python()}\n`);
  } catch {
    return report("The browser did not allow copying.");
  }
  copy.textContent = "Copied ✓";
  setTimeout(() => {
    copy.textContent = "Copy Python";
  }, 1500);
});

find("theme", HTMLButtonElement).addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
});
