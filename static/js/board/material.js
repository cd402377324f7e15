// What each side has on the board, or has taken off it.

import { html } from "../ui.js";
import { Piece, pieceOf } from "./pieces.js";
import { openingRows, otherSeat } from "./squares.js";

const POINTS = { queen: 9, rook: 5, bishop: 3, knight: 3, pawn: 1 };

const piecesOf = (game, symbols, seat) =>
  [...symbols].map((symbol) => game.pieces[symbol]).filter((piece) => piece?.seat === seat);

export const Counts = ({ game, cells }) => html`<p class="row counts">
  ${Object.entries(game.sides).map(
    ([seat, side]) => html`<span class="row">
      <span class="token"><${Piece} piece=${pieceOf(game, seat)} /></span>
      ${side} <b>${piecesOf(game, cells, seat).length}</b>
    </span>`,
  )}
</p>`;

/** How many of each shape a side has lost since the opening. A promoted pawn is not lost. */
function losses(game, cells, seat) {
  const [had, has] = [openingRows(game).flat(), cells].map((board) => piecesOf(game, board, seat));
  const number = (pieces, shape) => pieces.filter((piece) => piece.shape === shape).length;
  const gone = Object.keys(POINTS).map((shape) => [shape, number(had, shape) - number(has, shape)]);
  const promoted = gone.reduce((sum, [, lost]) => sum + Math.max(-lost, 0), 0);
  return gone
    .map(([shape, lost]) => [shape, shape === "pawn" ? lost - promoted : lost])
    .filter(([, lost]) => lost > 0);
}

export function Captured({ game, cells }) {
  const points = (seat) =>
    piecesOf(game, cells, seat).reduce((sum, { shape }) => sum + (POINTS[shape] ?? 0), 0);
  const isBlank = ![...cells].some((symbol) => game.pieces[symbol]);
  function taken(seat, side) {
    const other = otherSeat(seat);
    const lost = isBlank ? [] : losses(game, cells, other);
    const lead = points(seat) - points(other);
    const words = lost.map(([shape, number]) => `${number} ${shape}${number > 1 ? "s" : ""}`);
    const label = `${side} has taken ${words.join(", ") || "nothing"}${lead > 0 ? `, and leads by ${lead}` : ""}`;
    return html`<span class="row" role="img" aria-label=${label}>
      ${side}
      ${lost.map(([shape, number]) => html`<span class="token"><${Piece} piece=${{ shape, seat: other }} /></span>${number > 1 && `×${number}`}`)}
      ${lead > 0 && html`<b>+${lead}</b>`}
    </span>`;
  }
  return html`<p class="row spread captured muted">${Object.entries(game.sides).map((side) => taken(...side))}</p>`;
}
