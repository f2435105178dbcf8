// The network: a small picture for each neuron, and an edge for each weight.

import { byId, centreOn, figure, write } from "./dom.js";
import { INK, LINE, MUTED, bySign, freshPen, heatMap, label, largest, signedShade } from "./paint.js";

const LEAST_COLUMN_GAP = 84;
const TAG_ROOM = 44;
const USUAL_HEIGHT = 280;
const [USUAL_PITCH, LEAST_PITCH] = [24, 18]; // From one neuron to the next below it.
const NEURON_NOTES = {
  plane: "Each square is a neuron's output over the plane.",
  curve: "Each square is a neuron's output along the input's range.",
  rows: "Each square is a neuron's output for some rows, in order of their target.",
};

/** The boxes of each column's neurons, in a canvas of the size returned. A walk has only the height that it leaves. */
function arrange({ sizes, inputs, classes }, room, walkHeight) {
  const counts = [inputs.length, ...sizes.slice(1)];
  const [tagRoom, usual, pitch] = walkHeight === null ? [0, USUAL_HEIGHT, USUAL_PITCH] : [TAG_ROOM, walkHeight, LEAST_PITCH];
  const height = Math.max(usual, pitch * Math.max(...counts));
  const left = 38 + 6 * Math.min(Math.max(...inputs.map((name) => name.length)), 18);
  const right = classes.length > 2 ? 126 + tagRoom : 44 + 1.7 * tagRoom;
  const width = Math.max(room, left + right + (LEAST_COLUMN_GAP + tagRoom) * (counts.length - 1));
  const columns = counts.map((count, column) => {
    const pitch = Math.min(height / count, 72);
    const side = Math.min(pitch - 5, 48);
    const x = left + ((width - left - right) * column) / (counts.length - 1);
    return Array.from({ length: count }, (_, unit) => {
      const y = height / 2 + (unit - (count - 1) / 2) * pitch;
      return { x, y, left: x - side / 2, right: x + side / 2, top: y - side / 2, width: side, height: side };
    });
  });
  return { columns, width, height };
}

function drawEdges(pen, sources, units, values, peak, opacity) {
  sources.forEach((from, source) =>
    units.forEach((to, unit) => {
      const value = values[source * units.length + unit];
      const strength = Math.abs(value) / peak || 0;
      const middle = (from.right + to.left) / 2;
      Object.assign(pen, { strokeStyle: bySign(value), lineWidth: 0.6 + 4.4 * strength, globalAlpha: opacity * (0.2 + 0.7 * Math.sqrt(strength)) });
      pen.beginPath();
      pen.moveTo(from.right, from.y);
      pen.bezierCurveTo(middle, from.y, middle, to.y, to.left, to.y);
      pen.stroke();
    }),
  );
  pen.globalAlpha = 1;
}

function drawNeuron(pen, box, values, kind, isActive = false) {
  const peak = Math.max(largest(values), 1);
  if (kind === "plane") heatMap(pen, box, values.length, (cell) => signedShade(values[cell], peak));
  else {
    const bar = box.width / values.length;
    Object.assign(pen, { fillStyle: "white" }).fillRect(box.left, box.top, box.width, box.height);
    values.forEach((value, index) => {
      pen.fillStyle = bySign(value);
      pen.fillRect(box.left + index * bar, box.y, bar + 0.4, (-0.46 * box.height * value) / peak);
    });
  }
  Object.assign(pen, { strokeStyle: isActive ? INK : MUTED, lineWidth: isActive ? 2.5 : 1 });
  pen.strokeRect(box.left, box.top, box.width, box.height);
}

/** A bias is a dot on its neuron's corner, coloured as an edge is, and filled in proportion to its size. */
function drawBias(pen, box, value, peak) {
  const radius = Math.min(box.width / 5, 5.5);
  const disc = (size, fillStyle) => {
    pen.beginPath();
    pen.arc(box.left, box.top + box.height - radius, size, 0, 2 * Math.PI);
    Object.assign(pen, { fillStyle }).fill();
  };
  disc(radius + 1, MUTED);
  disc(radius, "white");
  disc(radius * Math.sqrt(Math.abs(value) / peak || 0), bySign(value));
}

/** Hangs a number on a neuron. Returns the width that it took. */
function drawTag(pen, box, text, isActive) {
  const width = pen.measureText(text).width + 10;
  pen.beginPath();
  pen.roundRect(box.right + 3, box.y - 9, width, 18, 9);
  Object.assign(pen, { fillStyle: isActive ? INK : "white", strokeStyle: LINE, lineWidth: 1 }).fill();
  pen.stroke();
  label(pen, text, box.right + 8, box.y + 0.5, { align: "left", colour: isActive ? "white" : INK });
  return width + 2;
}

export class Diagram {
  #canvas = byId("diagram");
  #pointer = null;
  #stage;
  #edges = null; // The walk's own choice, which lasts while it shows the updates.

  constructor(redraw, onEdges) {
    byId("edges").onchange = ({ target }) => {
      this.#edges &&= target.value;
      onEdges(target.value);
    };
    this.#canvas.onpointermove = this.#canvas.onpointerleave = ({ type, offsetX, offsetY }) => {
      this.#pointer = type === "pointermove" ? { x: offsetX, y: offsetY } : null;
      redraw();
    };
  }

  /** Returns where each layer's column is, after the inputs'. */
  draw(scene, frame, walk, chosenEdges) {
    const scroller = byId("board").parentElement;
    const { columns, width, height } = arrange(scene, scroller.clientWidth, walk ? scroller.clientHeight : null);
    byId("board").style.width = `${width}px`;
    this.#canvas.style.height = `${height}px`;
    const { pen } = freshPen(this.#canvas, width, height);
    const [phase, active] = walk ? scene.stages[walk.stage] : [];
    if (walk && walk.stage !== this.#stage) {
      const partner = columns[phase === "backward" ? active + 1 : active - 1] ?? columns[active];
      centreOn(scroller, (columns[active][0].x + partner[0].x + TAG_ROOM) / 2);
      scroller.scrollTop = (height - scroller.clientHeight) / 2;
    }
    this.#stage = walk?.stage;
    if (walk) Object.assign(pen, { fillStyle: "#e9f3fb" }).fillRect(columns[active][0].left - 12, 0, columns[active][0].width + 24, height);

    this.#edges = phase === "update" ? (this.#edges ?? "gradients") : null;
    byId("edges").querySelector(`[value=${this.#edges ?? chosenEdges}]`).checked = true;
    const showsGradients = (this.#edges ?? chosenEdges) === "gradients";
    const { gradients, biasGradients } = walk ?? frame;
    const [edges, biases] = showsGradients ? [gradients, biasGradients] : [frame.weights, frame.biases];
    const peak = Math.max(...[...edges, ...biases].map(largest));
    const scale = showsGradients ? peak : Math.max(peak, 1.2);
    const activeEdges = { forward: active - 1, backward: active, update: active - 1 }[phase];
    edges.forEach((values, layer) => {
      const opacity = !walk || layer === activeEdges ? 1 : 0.28;
      drawEdges(pen, columns[layer], columns[layer + 1], values, scale, opacity);
    });

    const outputs = scene.classes.length > 2 ? scene.classes : [walk?.labels[columns.length - 1] ? "" : "ŷ"];
    columns.forEach((boxes, column) =>
      boxes.forEach((box, unit) => {
        drawNeuron(pen, box, frame.neurons[column][unit], scene.kind, column === active);
        if (column) drawBias(pen, box, biases[column - 1][unit], scale);
        const tag = walk?.labels[column]?.[unit];
        const after = box.right + 6 + (tag ? drawTag(pen, box, tag, column === active) : 0);
        if (column === 0) label(pen, scene.inputs[unit], box.left - 6, box.y, { align: "right", colour: INK, room: box.left - 6 });
        if (column === columns.length - 1) label(pen, outputs[unit], after, box.y, { align: "left", colour: INK, room: width - after });
      }),
    );
    this.#magnify(pen, columns, frame, scene.kind, width, height);

    const what = showsGradients ? `gradient of ${walk ? "this row's" : "the training"} loss` : "weight or bias";
    const omitted = scene.sizes[0] > scene.inputs.length ? ` Only ${scene.inputs.length} of the ${scene.sizes[0]} inputs are drawn.` : "";
    write("diagram-note", `The largest ${what} is ${figure(peak, 3)} in size. ${NEURON_NOTES[scene.kind]}${omitted}`);
    return columns.slice(1).map(([box]) => box.x);
  }

  #magnify(pen, columns, frame, kind, width, height, side = 150) {
    const pointer = this.#pointer;
    const isUnder = (box) => pointer && Math.max(Math.abs(pointer.x - box.x), Math.abs(pointer.y - box.y)) < box.width / 2;
    const column = columns.findIndex((boxes) => boxes.some(isUnder));
    if (column < 0) return;
    const unit = columns[column].findIndex(isUnder);
    const box = columns[column][unit];
    const left = box.right + side + 8 < width ? box.right + 8 : box.left - side - 8;
    const top = Math.max(2, Math.min(box.y - side / 2, height - side - 2));
    drawNeuron(pen, { left, top, y: top + side / 2, width: side, height: side }, frame.neurons[column][unit], kind, true);
    if (column) drawTag(pen, { right: left, y: top + side - 12 }, `bias ${figure(frame.biases[column - 1][unit])}`, true);
  }
}
