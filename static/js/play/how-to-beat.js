// Starts a match that a known line wins, and prompts you through it.

import { gamePath, request, useAction, withQuery } from "../api.js";
import { moveName } from "../board/squares.js";
import { html } from "../ui.js";

/** What to play next, while the match has kept to the line. */
export function Guide({ game, match, line }) {
  if (!line || match.result) return null;
  const onLine = match.moves.every((move, ply) => move === line[ply]);
  return html`<p class="card" role="status" id="guide">
    ${
      onLine
        ? html`Play <b>${moveName(game, line[match.moves.length])}</b>. The whole line: ${line.join(" ")}.`
        : "This is off the winning line. Undo to get back to it."
    }
  </p>`;
}

export function HowToBeat({ game, match, name, onFound }) {
  const { run, busy, data, error } = useAction();
  const answer = busy ? "Looking for a line…" : (data ?? error?.message);
  async function ask(signal) {
    const agent = `${match.agent}@${match.version}`;
    const { level, human } = match;
    const found = await request(
      withQuery(gamePath(game.id, "agents", agent, "beat"), { level, human }),
      { signal, patient: true },
    );
    if (found.unbeatable)
      return `No such line exists: at full strength, ${name} cannot be beaten from either side.`;
    if (!found.line) return `No line was found that beats ${name} at level ${level}.`;
    onFound({
      human: found.human,
      guide: { match: { agent, level, seed: found.seed }, line: found.line },
    });
    return "";
  }
  return html`
    <div class="row">
      <button type="button" class="small" onClick=${() => run(ask)}>
        Show me how to beat it
      </button>
    </div>
    <p class="muted" role="status" hidden=${!answer}>${answer}</p>`;
}
