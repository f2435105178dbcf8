// Under each layer of the diagram: how large its gradient is, and how many of its units are idle.

import { byId, element, figure } from "./dom.js";

const DECADES = 6; // That the bars span, down from the largest gradient.

const gauge = () => element("div", {}, element("progress", { max: DECADES, ariaHidden: true }), element("span"), element("b"));

/** `columns` has the place of each layer after the inputs. */
export function drawHealth({ gradientSizes, idle }, columns) {
  const gauges = byId("gauges");
  if (gauges.children.length !== columns.length) gauges.replaceChildren(...columns.map(gauge));
  const peak = Math.max(...gradientSizes);
  gradientSizes.forEach((size, layer) => {
    const [bar, number, units] = gauges.children[layer].children;
    const [dead, saturated] = idle[layer] ?? [];
    gauges.children[layer].style.left = `${columns[layer]}px`;
    bar.value = size ? DECADES + Math.log10(size / peak) : 0;
    number.textContent = figure(size, 2);
    units.textContent = dead ? `${dead} dead` : saturated ? `${saturated} saturated` : "";
  });
}
