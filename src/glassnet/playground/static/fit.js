// The network's answers beside the data. Each plot draws its background, and says where a row belongs.

import { byId, element, figure } from "./dom.js";
import { BLUE, CLASS_COLOURS, INK, LINE, MUTED, ORANGE, axes, bySign, freshPen, heatMap, label, line, mark, signedShade } from "./paint.js";

const MOST_MARKS = 500; // Of training rows, and again of test rows.

const middleOf = ({ targetSpan: [low, high] }) => (low + high) / 2;

function plane(sheet, scene, { fit }) {
  const { positions, classes, targetSpan } = scene;
  const { pen, box, place } = axes(sheet, ...scene.axes);
  const [evens, middle] = [1 / classes.length, middleOf(scene)];
  const shade = classes.length
    ? (cell) => [fit.classes[cell], (fit.chances[cell] - evens) / (1 - evens)]
    : (cell) => signedShade(fit.values[cell] - middle, targetSpan[1] - middle);
  pen.globalAlpha = classes.length ? 0.45 : 0.7;
  heatMap(pen, box, fit.values.length, shade);
  pen.globalAlpha = 1;
  return (row) => place(positions[0][row], positions[1][row]);
}

function curve(sheet, { axes: [across], positions, target, targets, targetSpan, classes }, { fit }) {
  const title = classes.length ? `chance of ${classes[1]}` : target;
  const { pen, place } = axes(sheet, across, { span: targetSpan, title });
  const { span } = across;
  const step = (span[1] - span[0]) / fit.values.length;
  line(pen, Array.from(fit.values, (value, cell) => place(span[0] + (cell + 0.5) * step, value)), INK, 2);
  pen.globalCompositeOperation = "darken"; // The line then shows through the rows that lie on it.
  return (row) => place(positions[0][row], targets[row]);
}

function predictedByActual(sheet, { target, targets, targetSpan: span }, { fit }) {
  const { pen, place } = axes(sheet, { span, title: `actual ${target}` }, { span, title: "predicted" });
  line(pen, span.map((end) => place(end, end)), MUTED, 1, [4, 4]);
  return (row) => place(targets[row], fit.values[row]);
}

function confusion(sheet, { target, targets, classes, trainingRows }, { fit }) {
  const ticks = classes.map((name, index) => [index + 0.5, name]);
  const count = classes.length;
  const { pen, box, place } = axes(sheet, { span: [0, count], title: `actual ${target}`, ticks }, { span: [count, 0], title: "predicted", ticks }, 84);
  const tested = classes.map(() => classes.map(() => 0));
  for (let row = trainingRows; row < targets.length; row++) tested[targets[row]][fit.classes[row]]++;
  tested.forEach((column, actual) =>
    column.forEach((rows, predicted) => {
      const cell = [...place(actual, predicted), box.width / count, box.height / count];
      if (actual === predicted) Object.assign(pen, { fillStyle: "#eef3f7" }).fillRect(...cell);
      Object.assign(pen, { strokeStyle: LINE, lineWidth: 1 }).strokeRect(...cell);
      if (rows) label(pen, String(rows), cell[0] + 3, cell[1] + 8, { align: "left", colour: INK });
    }),
  );
  // Multiples of these two numbers spread the rows evenly over a cell, and keep each one still.
  return (row) => place(targets[row] + 0.1 + 0.8 * ((row * 0.7548777) % 1), fit.classes[row] + 0.25 + 0.67 * ((row * 0.5698403) % 1));
}

function plotFor(scene) {
  const { kind, classes, target } = scene;
  const scale = classes.length ? "" : `: blue where ${target} is above ${figure(middleOf(scene), 3)}, and orange below`;
  if (kind === "plane") return [plane, `The shading is the network's answer at each point${scale}.`];
  if (kind === "curve") return [curve, "The line is the network's answer."];
  if (classes.length) return [confusion, "Rows on the diagonal are right. Numbers count the test rows."];
  return [predictedByActual, "Rows on the dashed line are predicted exactly."];
}

const isColouredBySplit = ({ kind, classes }) => kind !== "plane" && !classes.length;

/** A row's colour and shape. */
function styleOf(scene, row) {
  const target = scene.targets[row];
  if (isColouredBySplit(scene)) return [row < scene.trainingRows ? BLUE : ORANGE, 0];
  return scene.classes.length ? [CLASS_COLOURS[target], target] : [bySign(target - middleOf(scene)), 0];
}

/** Rows that are alike get one mark, and a crowd is cut short. Returns the rows to draw, and a note of what is left out. */
function rowsToDraw({ firstCopies, trainingRows }) {
  const distinct = firstCopies.filter((first, row) => first === row);
  const [training, test] = [distinct.filter((row) => row < trainingRows), distinct.filter((row) => row >= trainingRows)];
  const rows = [...training.slice(0, MOST_MARKS), ...test.slice(0, MOST_MARKS)];
  const [drawn, different, all] = [rows, distinct, firstCopies].map(({ length }) => length.toLocaleString("en"));
  const copies = different === all ? "" : ` The ${all} rows are copies of ${different}, each drawn once.`;
  return [rows, drawn === different ? copies : ` Only ${drawn} of the ${all} rows are drawn.`];
}

function legendItem(text, ...style) {
  const canvas = element("canvas");
  mark(freshPen(canvas, 14, 14).pen, 7, 7, ...style);
  return element("span", {}, canvas, text);
}

export class Fit {
  #canvas = byId("fit");
  #rows = [];
  #marks = [];

  constructor(onPick) {
    this.#canvas.onclick = ({ offsetX, offsetY }) => {
      const distance = ({ at }) => Math.hypot(at[0] - offsetX, at[1] - offsetY);
      const [nearest] = this.#marks.filter(({ isTest }) => !isTest).sort((a, b) => distance(a) - distance(b));
      if (distance(nearest) < 20) onPick(nearest.row);
    };
  }

  setScene(scene) {
    const [, description] = plotFor(scene);
    const [rows, omitted] = rowsToDraw(scene);
    this.#rows = rows;
    this.#canvas.ariaLabel = description;
    byId("fit-legend").replaceChildren(
      ...scene.classes.map((name, index) => legendItem(name, CLASS_COLOURS[index], index)),
      legendItem("training", isColouredBySplit(scene) ? BLUE : MUTED),
      legendItem("test", isColouredBySplit(scene) ? ORANGE : MUTED, 0, true),
      element("br"),
      description + omitted,
    );
  }

  draw(scene, frame, walk) {
    const sheet = freshPen(this.#canvas);
    const placeOf = plotFor(scene)[0](sheet, scene, frame);
    this.#marks = this.#rows.map((row) => ({ row, at: placeOf(row), isTest: row >= scene.trainingRows }));
    const radius = scene.kind === "curve" ? 2.8 : 3.2;
    for (const { row, at, isTest } of this.#marks) mark(sheet.pen, ...at, ...styleOf(scene, row), isTest, radius);
    if (walk) {
      const at = placeOf(scene.firstCopies[walk.row]);
      mark(sheet.pen, ...at, INK, 0, true, 9);
      mark(sheet.pen, ...at, ...styleOf(scene, walk.row), false, 4.5);
    }
  }
}
