// Square names and where they are drawn. The board knows no rules: the server lists the moves.

export const squareName = (file, rank) => String.fromCharCode(97 + file) + (rank + 1);
export const fileOf = (square) => square.charCodeAt(0) - 97;
export const rankOf = (square) => Number(square.slice(1)) - 1;
export const cellOf = (game, square) => rankOf(square) * game.width + fileOf(square);
export const otherSeat = (seat) => (seat === "first" ? "second" : "first");
export const moveName = (game, move) =>
  game.style === "drop" && move !== "pass" ? `column ${move}` : move;
export const blankFrame = (game) => ({ cells: ".".repeat(game.width * game.height) });

/** A rank's row from the top, which is also that row's rank. */
const rowOf = (game, rank) => (game.ranks_run_down ? rank : game.height - 1 - rank);

/** The squares as they appear, in rows from the top. */
export function rowsOf(game, flipped) {
  const rows = Array.from({ length: game.height }, (_, row) =>
    Array.from({ length: game.width }, (_, file) => squareName(file, rowOf(game, row))),
  );
  return flipped ? rows.reverse().map((row) => row.reverse()) : rows;
}

/** A square's centre, in cells from the top left. */
export function centreOf(game, flipped, square) {
  const [x, y] = [fileOf(square) + 0.5, rowOf(game, rankOf(square)) + 0.5];
  return flipped ? [game.width - x, game.height - y] : [x, y];
}

export function withChanges(game, cells, changes) {
  const changed = [...cells];
  for (const [square, symbol] of Object.entries(changes)) changed[cellOf(game, square)] = symbol;
  return changed.join("");
}

/** The opening's symbols, in rows from the top. In FEN a number is a run of empty cells. */
export const openingRows = (game) =>
  game.opening
    .split(" ")[0]
    .split("/")
    .map((row) => [...row.replace(/\d/g, (run) => (game.pieces[run] ? run : ".".repeat(run)))]);
