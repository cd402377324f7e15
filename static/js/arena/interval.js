// A rating and its interval, drawn on the scale of the whole table.

import { html } from "../ui.js";

export const rangeOf = (rows) => [
  Math.min(...rows.map((row) => row.rating_low)),
  Math.max(...rows.map((row) => row.rating_high)),
];

export function Interval({ row, range: [low, high] }) {
  const x = (rating) => 5 + (120 * (rating - low)) / (high - low || 1);
  return html`<svg class="interval" viewBox="0 0 130 14" aria-hidden="true">
    <line x1=${x(row.rating_low)} x2=${x(row.rating_high)} y1="8" y2="8" /><circle cx=${x(row.rating)} cy="8" r="3" />
  </svg>`;
}
