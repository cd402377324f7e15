// Quiet sounds, made in the browser, so that there is nothing to download.

import { recall } from "./ui.js";

const VOLUME = 0.07;
// Each note is [hertz, seconds from the start, seconds long].
const TUNES = {
  move: [[240, 0, 0.07]],
  capture: [
    [190, 0, 0.06],
    [140, 0.05, 0.09],
  ],
  check: [
    [240, 0, 0.07],
    [620, 0.06, 0.14],
  ],
  won: [
    [523, 0.1, 0.16],
    [659, 0.22, 0.16],
    [784, 0.34, 0.3],
  ],
  draw: [
    [440, 0.1, 0.16],
    [440, 0.3, 0.24],
  ],
  lost: [
    [392, 0.1, 0.2],
    [311, 0.28, 0.32],
  ],
};
let audio;

export function sound(name) {
  if (!recall("sound", true) || navigator.userActivation?.hasBeenActive === false) return;
  audio ??= new AudioContext();
  for (const [frequency, delay, length] of TUNES[name]) {
    const start = audio.currentTime + delay;
    const note = new OscillatorNode(audio, { frequency, type: "triangle" });
    const fading = new GainNode(audio, { gain: 0 });
    fading.gain.setValueAtTime(VOLUME, start).exponentialRampToValueAtTime(1e-4, start + length);
    note.connect(fading).connect(audio.destination);
    note.start(start);
    note.stop(start + length);
  }
}
