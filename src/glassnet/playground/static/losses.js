// Training and test loss: the figures now, and the curves so far.

import { byId, figure, write } from "./dom.js";
import { BLUE, LINE, ORANGE, axes, freshPen, line, mark, roundTicks } from "./paint.js";

const MOST_DOTS = 40;

const wholeTicks = (span, most) => roundTicks(span, most).filter(([value]) => Number.isInteger(value));

function drawCurves({ stepsPerEpoch }, { steps, curve }) {
  const logs = curve.logs.flatMap((values) => [...values]);
  const low = Math.floor(Math.min(...logs));
  const span = [low, low + 1.04 * Math.max(Math.max(...logs) - low, 1)];
  const ticks = wholeTicks(span, 4).map(([power]) => [power, Math.abs(power) < 4 ? String(Number(`1e${power}`)) : `1e${power}`]);
  const [title, unit] = steps && steps < 2 * stepsPerEpoch ? ["step", 1] : ["epoch", stepsPerEpoch];
  const across = [0, 1.03 * Math.max(steps / unit, 1)];
  const { pen, place } = axes(freshPen(byId("losses")), { span: across, title, ticks: wholeTicks(across) }, { span, ticks });
  for (const [power] of ticks) line(pen, across.map((end) => place(end, power)), LINE);
  [[BLUE, []], [ORANGE, [4, 3]]].forEach(([colour, dash], index) => {
    const points = Array.from(curve.steps, (step, at) => place(step / unit, curve.logs[index][at]));
    line(pen, points, colour, 2, dash);
    if (points.length <= MOST_DOTS) for (const point of points) mark(pen, ...point, colour, 0, false, 2.5);
  });
}

/** Training measures its loss in another way than the large figures do, and the lessons print that one. */
function note({ reports }, { stepLoss, epochLoss }) {
  const above = "The large figures are for the weights as they are now.";
  if (stepLoss === null) return above;
  const printed = (kind) => (kind === reports ? ", which is what “glassnet lesson” prints" : "");
  const epoch = epochLoss === null ? "" : `; ${figure(epochLoss, 5)} over the last epoch${printed("epoch")}`;
  return `${above} Training measures each batch before its update: ${figure(stepLoss, 5)} in the last step${printed("step")}${epoch}.`;
}

export function drawLosses(scene, frame, hasPenalty) {
  write("training-name", hasPenalty ? "Training loss, with L2" : "Training loss");
  ["training", "test"].forEach((part, index) => {
    write(`${part}-loss`, figure(frame.losses[index]));
    write(`${part}-accuracy`, scene.classes.length ? `${(100 * frame.accuracies[index]).toFixed(1)}% right` : "");
  });
  write("loss-note", note(scene, frame));
  drawCurves(scene, frame);
}
