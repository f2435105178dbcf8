// Text only ever enters the page as text, never as markup: it may come from a user's file.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Leaves unchanged text alone, so that a selection survives and a screen reader does not repeat it. */
export function write(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** Scrolls sideways, to bring a place to the middle. */
export function centreOn(scroller, x) {
  scroller.scrollLeft = x - scroller.clientWidth / 2;
}

export function figure(value, digits = 4) {
  if (!Number.isFinite(value)) return "∞";
  const isOrdinary = value === 0 || (Math.abs(value) >= 0.001 && Math.abs(value) < 10 ** digits);
  return isOrdinary ? value.toPrecision(digits) : value.toExponential(digits - 1);
}
