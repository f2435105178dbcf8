// The panel that takes one row forward and backward through the network.

import { byId, centreOn, element, write } from "./dom.js";

const INVITATION = "Follow one row forward to its loss, then backward to the change in every weight. Press Start, or click a training row in the plot.";

function stageTitle([phase, column], outputColumn) {
  const title = phase[0].toUpperCase() + phase.slice(1);
  return phase === "inputs" || phase === "loss" ? title : `${title} ${column === outputColumn ? "out" : column}`;
}

/** An equation, with its result in bold. */
function equation(text) {
  const [, working, result] = text.match(/^(.*= )(\S+)$/s) ?? [, text];
  return element("span", {}, working, ...(result ? [element("b", {}, result)] : []));
}

/** A line may hold several equations. It wraps between them before it wraps inside one. */
const line = (text) => element("div", {}, ...text.split(",  ").flatMap((part) => [" ", equation(part)]).slice(1));

export class Walk {
  stage = null;
  #stageCount = 0;
  #onChange;
  #lines = "";
  #drawnStage;

  constructor(onChange) {
    this.#onChange = onChange;
    byId("next").onclick = () => this.#goTo((this.stage ?? -1) + 1);
    byId("back").onclick = () => this.stage && this.#goTo(this.stage - 1);
    byId("leave").onclick = () => this.#goTo(null);
    byId("row").onchange = ({ target }) => {
      const row = Math.max(0, Math.min(Math.round(target.valueAsNumber), target.max));
      this.pick(target.value === "" ? "" : row);
    };
  }

  /** Null stands for the row that training takes next. */
  get row() {
    return byId("row").value === "" || !byId("row").validity.valid ? null : byId("row").valueAsNumber;
  }

  pick(row) {
    byId("row").value = row;
    this.#goTo(this.stage ?? 0);
  }

  setScene({ stages, sizes, trainingRows }) {
    this.#stageCount = stages.length;
    this.stage &&= Math.min(this.stage, stages.length - 1);
    byId("row").max = trainingRows - 1;
    if (this.row === null) byId("row").value = "";
    byId("stages").replaceChildren(
      ...stages.map((stage, index) => element("button", { onclick: () => this.#goTo(index) }, stageTitle(stage, sizes.length - 1))),
    );
  }

  draw(walk) {
    const hasMoved = this.#drawnStage !== walk?.stage;
    this.#drawnStage = walk?.stage;
    const hasOpened = walk && !document.body.classList.contains("walking");
    document.body.classList.toggle("walking", Boolean(walk));
    if (hasOpened) document.querySelector(".network").scrollIntoView();
    [...byId("stages").children].forEach((button, index) => {
      button.ariaCurrent = index === walk?.stage;
      if (hasMoved && index === walk?.stage) centreOn(byId("stages"), button.offsetLeft + button.offsetWidth / 2);
    });
    write("next", !walk ? "Start" : walk.stage === this.#stageCount - 1 ? "Again" : "Next");
    [byId("back").ariaDisabled, byId("leave").ariaDisabled] = [!walk?.stage, !walk];
    write("rule", walk ? `Row ${walk.row}. ${walk.rule}` : INVITATION);
    write("walk-note", walk?.note ?? "");
    const lines = walk?.lines ?? [];
    if (lines.join() !== this.#lines) byId("equations").replaceChildren(...lines.map(line));
    this.#lines = lines.join();
  }

  #goTo(stage) {
    this.stage = stage === null ? null : stage % this.#stageCount;
    byId("equations").scrollTop = 0;
    this.#onChange();
  }
}
