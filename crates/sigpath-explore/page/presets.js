/** @typedef {import("./state.js").Point} Point */

/** @param {(turn: number) => Point} at The point after this share of a whole turn, in radians. */
function traced(at) {
  const rounded = (/** @type {number} */ value) => Number(value.toFixed(6)) || 0;
  return Array.from({ length: 65 }, (_, step) => {
    return /** @type {Point} */ (at((step / 32) * Math.PI).map(rounded));
  });
}

const { cos, sin, PI } = Math;

/** @type {Record<string, Point[]>} */
export const PRESETS = {
  Line: [
    [-3, -2],
    [3, 2],
  ],
  L: [
    [-3, -3],
    [3, -3],
    [3, 3],
  ],
  "Reversed L": [
    [-3, -3],
    [-3, 3],
    [3, 3],
  ],
  "Anticlockwise loop": traced((turn) => [3 * cos(turn), 3 * sin(turn)]),
  "Clockwise loop": traced((turn) => [3 * cos(turn), -3 * sin(turn)]),
  "Figure eight": traced((turn) => [4 * sin(turn), 2 * sin(2 * turn)]),
  "Half circle": traced((turn) => [3.5 * cos(turn / 2), 3.5 * sin(turn / 2) - 1.5]),
  "S-curve": traced((turn) => [2.5 * sin(turn), (3.5 * (turn - PI)) / PI]),
};
