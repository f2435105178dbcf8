// Training and test loss: the figures now, and the curves so far.

import { byId, figure, write } from "./dom.js";
import { BLUE, LINE, ORANGE, axes, freshPen, line, roundTicks } from "./paint.js";

const MOST_POINTS = 1200;

export class Losses {
  #points = [];

  clear() {
    this.#points = [];
  }

  record({ progress, losses }) {
    if (this.#points.at(-1)?.progress === progress) return;
    if (this.#points.length >= MOST_POINTS) {
      const slot = (point) => Math.floor((point.progress / progress) * (MOST_POINTS / 2));
      this.#points = this.#points.filter((point, index, all) => !index || slot(point) !== slot(all[index - 1]));
    }
    this.#points.push({ progress, logs: Array.from(losses, (loss) => Math.min(Math.log10(loss + 1e-16), 38) || 0) });
  }

  draw(scene, frame, hasPenalty) {
    write("training-name", hasPenalty ? "Training loss, with L2" : "Training loss");
    ["training", "test"].forEach((part, index) => {
      write(`${part}-loss`, figure(frame.losses[index]));
      write(`${part}-accuracy`, scene.classes.length ? `${(100 * frame.accuracies[index]).toFixed(1)}% right` : "");
    });
    write("loss-note", this.#note(frame));

    const logs = this.#points.flatMap((point) => point.logs);
    const low = Math.floor(Math.min(...logs));
    const span = [low, Math.max(Math.max(...logs), low + 1) + 0.1];
    const ticks = roundTicks(span, 4).filter(([power]) => Number.isInteger(power));
    const up = { span, ticks: ticks.map(([power]) => [power, Math.abs(power) < 4 ? String(Number(`1e${power}`)) : `1e${power}`]) };
    const end = Math.max(frame.progress, 1);
    const { pen, place } = axes(freshPen(byId("losses")), { span: [0, 1.02 * end], title: "epoch" }, up);
    for (const [power] of ticks) line(pen, [place(0, power), place(2 * end, power)], LINE);
    const curve = (index) => this.#points.map((point) => place(point.progress, point.logs[index]));
    line(pen, curve(0), BLUE, 2);
    line(pen, curve(1), ORANGE, 2, [4, 3]);
  }

  #note({ stepLoss, epochLoss }) {
    if (!stepLoss.length) return "The curves are drawn as the network trains.";
    const epoch = epochLoss.length ? `, and ${figure(epochLoss[0], 5)} over the last epoch` : "";
    const isRising = this.#points.at(-1).logs[0] > this.#points[0].logs[0] + 0.5;
    const advice = isRising ? " The loss is well above where it began: try a lower learning rate." : "";
    return `Loss before updating: ${figure(stepLoss[0], 5)} in the last step${epoch}.${advice}`;
  }
}
