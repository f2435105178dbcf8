// The settings. The server checks them and fills in the rest; the URL holds what it accepted.

import { byId, element } from "./dom.js";

const FIELDS = [...document.querySelectorAll(".settings [name]")];

/** Puts − and + buttons around a count. They stay in place, and enabled, so as to keep the keyboard's focus. */
function stepper(holder, noun, onStep) {
  const text = element("span");
  const [fewer, more] = [["−", "Remove", -1], ["+", "Add", 1]].map(([sign, verb, step]) =>
    element("button", { ariaLabel: `${verb} ${noun}`, onclick: ({ target }) => target.ariaDisabled === "true" || onStep(step) }, sign),
  );
  holder.append(fewer, text, more);
  return (count, least, most, unit = "") => {
    text.textContent = `${count}${unit}`;
    [fewer.ariaDisabled, more.ariaDisabled] = [count <= least, count >= most];
  };
}

export class Controls {
  #query = {};
  #onChange;
  #limits;
  #showDepth;
  #showWidths;

  constructor(onChange) {
    this.#onChange = onChange;
    for (const field of FIELDS) {
      field.append(...(field.dataset.choices?.split(" ") ?? []).map((choice) => new Option(choice)));
      field[field.type === "range" ? "oninput" : "onchange"] = () => this.#change({ [field.name]: field.value });
    }
    byId("menu").onchange = ({ target }) => onChange({ data: target.value });
  }

  setScene({ menu, activations, limits, about, ignores }) {
    if (!this.#limits) this.#build(menu, activations, limits);
    byId("about").textContent = about;
    for (const field of FIELDS) field.disabled = ignores.includes(field.name);
  }

  show(query) {
    this.#query = query;
    for (const field of FIELDS) {
      const value = query[field.name];
      if (field.options && ![...field.options].some((option) => option.value === value)) field.add(new Option(value));
      field.value = value;
      if (field.type === "range") field.previousElementSibling.textContent = field.disabled ? "" : value;
    }
    for (const choice of byId("menu").querySelectorAll("input")) choice.checked = choice.value === query.data;
    const layers = this.#layers();
    this.#showDepth(layers.length, 0, this.#limits.layers, layers.length === 1 ? " hidden layer" : " hidden layers");
    this.#showWidths.forEach((show, layer) => {
      byId("widths").children[layer].hidden = layer >= layers.length;
      show(layers[layer], 1, this.#limits.units);
    });
  }

  placeWidths(columns) {
    columns.forEach((x, layer) => (byId("widths").children[layer].style.left = `${x}px`));
  }

  #layers() {
    return this.#query.layers.split("-").filter(Boolean).map(Number);
  }

  #change(changes) {
    this.show({ ...this.#query, ...changes });
    this.#onChange(changes);
  }

  #build(menu, activations, limits) {
    this.#limits = limits;
    FIELDS.find((field) => field.name === "activation").append(...activations.map((name) => new Option(name)));
    for (const group of new Set(menu.map(([group]) => group))) {
      const choices = menu
        .filter((entry) => entry[0] === group)
        .map(([, value, title]) => element("label", {}, element("input", { type: "radio", name: "data", value }), title));
      byId("menu").append(element("fieldset", { className: "chips" }, element("legend", {}, group), ...choices));
    }
    const setLayers = (layers) => this.#change({ layers: layers.join("-") });
    this.#showDepth = stepper(byId("depth"), "a hidden layer", (step) =>
      setLayers(step > 0 ? [...this.#layers(), 4] : this.#layers().slice(0, -1)),
    );
    this.#showWidths = Array.from({ length: limits.layers }, (_, layer) =>
      stepper(byId("widths").appendChild(element("div", { className: "stepper" })), `a neuron in layer ${layer + 1}`, (step) =>
        setLayers(this.#layers().with(layer, this.#layers()[layer] + step)),
      ),
    );
  }
}
