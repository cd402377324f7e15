// What the board shows: the live position, an earlier move, or a line to study.

import { request, useLoad } from "../api.js";
import { useNotated, useStateAt, useValuesAt } from "../board/moves.js";
import { blankFrame } from "../board/squares.js";
import { useState } from "../ui.js";

/** Any change to the match brings the view back to the live position. */
export function useViewing(game, match) {
  const stamp = `${match?.id}/${match?.revision}`;
  const [stored, setStored] = useState({});
  const { study, ply: chosen } = stored.stamp === stamp ? stored : {};
  const line = useNotated(game, study ?? match ?? { moves: [] });
  const ply = chosen ?? line.moves.length;
  const view = (news, at) => setStored({ stamp, study: news, ply: at });
  const live = !study && ply === line.moves.length;
  return {
    study,
    line,
    ply,
    live,
    view,
    query: live ? null : { start: line.start, moves: line.moves.slice(0, ply) },
    step: (at) => view(study, at),
  };
}

/** The frame in view, and with `hints` the agent's values for it. */
export function useScene({ game, match, pending, viewing, hints }) {
  const myTurn = Boolean(match?.to_move) && viewing.live && !pending;
  const earlier = useStateAt(game, viewing.query);
  const now = useLoad(hints && myTurn && `${match.id}/${match.revision}`, async (signal) => ({
    ...(await request(`api/matches/${match.id}/values`, { signal })),
    match: match.id,
  }));
  const agent = hints && match && `${match.agent}@${match.version}`;
  const then = useValuesAt(game, agent, viewing.query);
  const standIn = earlier.latest?.game === game.id ? earlier.latest : match;
  const values = viewing.live ? now.data : earlier.data && then.data;
  return {
    myTurn,
    frame: (viewing.live ? (pending ?? match) : (earlier.data ?? standIn)) ?? blankFrame(game),
    values,
    // It holds the table's place while the next values come, and is greyed out meanwhile.
    lastValues: now.latest?.match === match?.id && match?.to_move ? now.latest : null,
    error: now.error ?? earlier.error ?? then.error,
  };
}
