// Colours, marks and axes that the pictures share.

export const [INK, MUTED, LINE, BLUE, ORANGE] = ["ink", "muted", "line", "blue", "orange"].map((name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim(),
);
// No pair of classes rests on red against green, and each class also has a shape of its own.
export const CLASS_COLOURS = [ORANGE, BLUE, "#3a3a3a", "#cc79a7", "#56b4e9", "#ccbb44", "#332288", "#44aa99", "#882255", "#999999"];
const CHANNELS = CLASS_COLOURS.map((colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)));

export const bySign = (value) => (value < 0 ? ORANGE : BLUE);
export const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);

/** Clears a canvas, and returns a pen that works in CSS pixels. */
export function freshPen(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "12px system-ui, 'Liberation Sans', sans-serif", textBaseline: "middle", lineJoin: "round" });
  return { pen, width, height };
}

export function label(pen, text, x, y, { align = "center", colour = MUTED, room = Infinity } = {}) {
  let shown = text;
  for (let kept = Math.min(text.length, 80); kept > 1 && pen.measureText(shown).width > room; kept--) {
    shown = `${text.slice(0, kept - 1)}…`;
  }
  Object.assign(pen, { textAlign: align, fillStyle: colour }).fillText(shown, x, y);
}

export function line(pen, points, colour, width = 1, dash = []) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width }).setLineDash(dash);
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.stroke();
  pen.setLineDash([]);
}

/** Shape 0 is a circle, and the others are polygons. */
export function mark(pen, x, y, colour, shape = 0, isHollow = false, radius = 3.4) {
  pen.beginPath();
  if (shape === 0) pen.arc(x, y, radius, 0, 2 * Math.PI);
  else {
    const [corners, turn] = [[4, 1 / 8], [3, -1 / 4], [4, 0], [3, 1 / 4], [3, 0], [3, 1 / 2], [5, -1 / 4], [5, 1 / 4], [6, 0]][shape - 1];
    for (let corner = 0; corner < corners; corner++) {
      const angle = 2 * Math.PI * (turn + corner / corners);
      pen.lineTo(x + 1.3 * radius * Math.cos(angle), y + 1.3 * radius * Math.sin(angle));
    }
    pen.closePath();
  }
  const [fillStyle, strokeStyle] = isHollow ? ["white", colour] : [colour, "white"];
  Object.assign(pen, { fillStyle, strokeStyle, lineWidth: isHollow ? 1.5 : 0.8 }).fill();
  if (isHollow || radius > 3) pen.stroke(); // The rims of small, crowded marks would white each other out.
}

const scratch = document.createElement("canvas").getContext("2d", { willReadFrequently: true });

/** Fills a box with a square grid of cells. `shade(cell)` gives a class's number, and a strength from 0 to 1. */
export function heatMap(pen, box, cells, shade) {
  const side = Math.sqrt(cells);
  const image = new ImageData(side, side);
  for (let cell = 0; cell < cells; cell++) {
    const [colour, strength] = shade(cell);
    for (let channel = 0; channel < 3; channel++) {
      image.data[4 * cell + channel] = 255 + (CHANNELS[colour][channel] - 255) * strength;
    }
    image.data[4 * cell + 3] = 255;
  }
  if (scratch.canvas.width !== side) Object.assign(scratch.canvas, { width: side, height: side });
  scratch.putImageData(image, 0, 0);
  pen.drawImage(scratch.canvas, box.left, box.top, box.width, box.height);
}

/** Orange below 0, white at 0 and blue above, at full strength from `peak` on. */
export const signedShade = (value, peak) => [value < 0 ? 0 : 1, Math.min(Math.abs(value) / peak, 1) || 0];

export function roundTicks([low, high], most = 5) {
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = power * [1, 2, 5, 10].find((factor) => (high - low) / (power * factor) <= most);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => {
    const value = Number(((first + index) * step).toPrecision(12));
    return [value, value.toLocaleString("en", { notation: Math.abs(value) < 1e4 ? "standard" : "compact", maximumSignificantDigits: 5 })];
  });
}

/** Draws the axes of a plot. Each is {span, title, ticks}. Returns the inner box, and the place of a point. */
export function axes({ pen, width, height }, across, up, left = 58) {
  const box = { left, top: 6, width: width - left - 16, height: height - 42 };
  const share = (value, [low, high]) => Math.max(-9, Math.min((value - low) / (high - low), 9));
  const place = (x, y) => [box.left + box.width * share(x, across.span), box.top + box.height * (1 - share(y, up.span))];
  const [acrossTicks, upTicks] = [across, up].map((axis) => axis.ticks ?? roundTicks(axis.span));
  for (const [value, text] of acrossTicks) {
    label(pen, text, place(value, 0)[0], box.top + box.height + 11, { room: box.width / acrossTicks.length });
  }
  for (const [value, text] of upTicks) label(pen, text, left - 5, place(0, value)[1], { align: "right", room: left - (up.title ? 18 : 5) });
  label(pen, across.title, left + box.width / 2, height - 8, { colour: INK, room: box.width });
  pen.save();
  pen.rotate(-Math.PI / 2);
  label(pen, up.title ?? "", -box.top - box.height / 2, 7, { colour: INK, room: box.height });
  pen.restore();
  pen.beginPath();
  pen.rect(box.left, box.top, box.width, box.height);
  Object.assign(pen, { strokeStyle: LINE, lineWidth: 2 }).stroke();
  pen.clip();
  return { pen, box, place };
}
