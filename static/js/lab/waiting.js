// What to say while the Lab works on a request, or has it waiting behind others.

import { pause, request, useLoad } from "../api.js";
import { count, html, useState } from "../ui.js";

const POLL_MS = 2_000;

export function Waiting({ children }) {
  const [waiting, setWaiting] = useState(0);
  useLoad(true, async (signal) => {
    for (await pause(POLL_MS); !signal.aborted; await pause(POLL_MS))
      setWaiting((await request("api/lab/queue", { signal })).waiting);
  });
  return html`${children}${waiting > 0 && ` The Lab is busy: ${count(waiting)} in the queue.`}`;
}
