// What is happening to the run, in words.

import { byId, element } from "./dom.js";

const READING_MILLISECONDS = 1500;

function allIsWell({ steps }) {
  const title = steps ? "No trouble in sight" : "Ready";
  const text = "Overshooting, vanishing gradients, dead or saturated units and overfitting are named here when they show.";
  return [title, text, false];
}

export class Findings {
  #shown = "";
  #shownAt = -Infinity;

  constructor() {
    byId("flag").onclick = () => byId("findings").parentElement.scrollIntoView({ block: "nearest" });
  }

  /** While the network trains, the text rests for long enough to be read. */
  draw(frame, isRunning) {
    const findings = frame.findings.length ? frame.findings : [allIsWell(frame)];
    const isResting = isRunning && performance.now() - this.#shownAt < READING_MILLISECONDS;
    if (isResting || findings.join() === this.#shown) return;
    [this.#shown, this.#shownAt] = [findings.join(), performance.now()];
    const [[firstTitle, , hasFault]] = findings; // On a short screen, only this flag may be in view.
    Object.assign(byId("flag"), { textContent: firstTitle, hidden: !hasFault });
    byId("findings").replaceChildren(
      ...findings.map(([title, text, isFault]) => element("p", { className: isFault ? "fault" : "" }, element("b", {}, `${title}.`), ` ${text}`)),
    );
  }
}
