// The pieces, each drawn in a 100 by 100 square.

import { html } from "../ui.js";

const FOOT = "M27 86v-4q0-6 7-7h32q7 1 7 7v4z";
const CHESSMEN = {
  pawn: ["M35 75q9-10 9-23h-5q-3-5 4-8a12.5 12.5 0 1 1 14 0q7 3 4 8h-5q0 13 9 23z", ""],
  rook: ["M34 75l4-33-7-6V18h9v7h6v-7h8v7h6v-7h9v18l-7 6 4 33z", "M40 42h20"],
  knight: [
    "M34 75q0-14 15-27-7 1-11 4-5 7-11 4-7-3-4-10l14-19 1-12 9 7q25 2 24 37l-3 16z",
    "M41 34v1M56 31q9 8 9 24",
  ],
  bishop: [
    "M36 75q7-7 7-15-10-4-9-15 1-10 13-20a5.5 5.5 0 1 1 6 0q12 10 13 20 1 11-9 15 0 8 7 15z",
    "M55 36l-7 11M44 60h12",
  ],
  queen: [
    "M33 75L20 34a4 4 0 1 1 3-1l12 19 2-27a4 4 0 1 1 4 0l9 25 9-25a4 4 0 1 1 4 0l2 27 12-19a4 4 0 1 1 3 1L67 75z",
    "M35 65q15-4 30 0",
  ],
  king: [
    "M34 75Q20 56 22 47q5-16 24-5V27h-7v-7h7v-8h8v8h7v7h-7v15q19-11 24 5 2 9-12 28z",
    "M50 46v17M34 66q16-5 32 0",
  ],
};

export function drawing({ shape, seat, label }) {
  if (shape === "cross") return html`<path class="shape-cross" d="M28 28l44 44M72 28L28 72" />`;
  if (shape === "ring") return html`<circle class="shape-ring" cx="50" cy="50" r="24" />`;
  if (shape in CHESSMEN) {
    const [body, detail] = CHESSMEN[shape];
    return html`<g class="chessman ${seat}"><path d=${body} /><path d=${FOOT} /><path class="detail" d=${detail} /></g>`;
  }
  if (!seat) return html`<circle class="shape-neutral" cx="50" cy="50" r=${label ? 34 : 20} />`;
  if (label)
    return html`<circle class="shape-disc ${seat}" cx="50" cy="50" r="40.5" stroke-width="2" />`;
  // The stamps tell the discs apart without colour.
  return html`<g class="shape-disc ${seat}">
    <circle cx="50" cy="50" r="40.5" stroke-width="2" />
    ${
      seat === "first"
        ? html`<path class="stamp" d="M39 39l22 22M61 39L39 61" />`
        : html`<circle class="stamp" cx="50" cy="50" r="14" />`
    }
  </g>`;
}

export const Piece = ({ piece, kind = "", style }) =>
  html`<svg class="piece ${kind}" style=${style} viewBox="0 0 100 100" aria-hidden="true">
    ${piece && drawing(piece)}
    ${piece?.label && html`<text class="piece-label" x="50" y="50">${piece.label}</text>`}
  </svg>`;

/** Black or white, whichever shows up on a colour like #2e7d4f. */
function inkOn(colour) {
  const [red, green, blue] = colour
    .match(/\w\w/g)
    .map((part) => (Number.parseInt(part, 16) / 255) ** 2.2);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.18 ? "#000" : "#fff";
}

/** A game's own colours, as the properties that the style sheet reads. */
export const coloursOf = (game) =>
  Object.fromEntries(
    Object.entries(game.colours).flatMap(([part, colour]) => [
      [`--own-${part}`, colour],
      [`--on-${part}`, inkOn(colour)],
    ]),
  );

export const pieceOf = (game, seat) =>
  Object.values(game.pieces).find((piece) => piece.seat === seat) ?? { shape: "disc", seat };

export function pieceName(game, { shape, seat, label }) {
  const owner = game.sides[seat];
  if (label) return owner ? `${owner} ${label}` : label;
  return shape in CHESSMEN ? `${owner ?? "neutral"} ${shape}` : (owner ?? shape);
}
