// Strength against training. Most is learned early, so the axis is logarithmic.

import { Chart } from "./chart.js";
import { html } from "./ui.js";

const Z = 1.96;

/** Wilson's 95% interval for a share that was measured in so many games. */
export function intervalOf(share, games) {
  const middle = share + (Z * Z) / (2 * games);
  const half = Z * Math.sqrt((share * (1 - share)) / games + (Z / (2 * games)) ** 2);
  return [middle - half, middle + half].map((edge) => edge / (1 + (Z * Z) / games));
}

/** Each of the `points` has `episodes` and a `score`, and `games` unless that is exact. */
export function TrainingCurve({ points, opponent, height }) {
  const games = points[0].games;
  const edge = (at) => points.map((point) => 100 * intervalOf(point.score, point.games)[at]);
  return html`<figure>
    <${Chart} log version=${`${points.length} ${points.at(-1).score}`} height=${height} x=${points.map((point) => point.episodes)}
      series=${{ score: points.map((point) => 100 * point.score) }} range=${games && [0, 100]}
      bands=${games ? { score: { low: edge(0), high: edge(1) } } : {}} xLabel="Episodes (log scale)" yLabel="Score, %" />
    <figcaption class="muted">
      Its score${opponent && ` against ${opponent}`}, from both seats, with a draw as a half.
      ${games ? ` Each point is only ${games} games or so, and the band is its 95% interval.` : " Each point is exact."}
    </figcaption>
  </figure>`;
}
