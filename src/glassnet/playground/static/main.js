// Joins the controls, the server and the pictures.

import { bytesOf, connect } from "./connection.js";
import { Controls } from "./controls.js";
import { Diagram } from "./diagram.js";
import { byId, element, write } from "./dom.js";
import { Findings } from "./findings.js";
import { Fit } from "./fit.js";
import { drawHealth } from "./health.js";
import { drawLosses } from "./losses.js";
import { Walk } from "./walk.js";

const SHORTCUTS = { p: "run", s: "step", e: "epoch", r: "reset" };

const nextFrame = () => new Promise(requestAnimationFrame);

function notify(messages) {
  byId("problem").replaceChildren(...messages.map((message) => element("p", {}, message)));
  byId("notice").hidden = !messages.length;
  byId("notice").scrollIntoView({ block: "nearest" });
}

/** No field takes letters, so the keys work in all of them, in place of a menu's own search by letter. */
function pressShortcut(event) {
  const { key, target, ctrlKey, metaKey, altKey } = event;
  const button = byId(SHORTCUTS[key?.toLowerCase()]);
  if (!button || ctrlKey || metaKey || altKey) return;
  event.preventDefault();
  if (target.type === "number") {
    target.blur(); // This enters what was typed.
    target.focus();
  }
  button.click();
}

class Playground {
  #ask = connect((reply) => this.#show(reply));
  #controls = new Controls((changes) => this.#configure("change", changes));
  #diagram = new Diagram(() => this.#draw(), (edges) => this.#configure("change", { edges }));
  #fit = new Fit((row) => this.#walk.pick(row));
  #findings = new Findings();
  #walk = new Walk(() => this.#actOnce("look"));
  #shown = {}; // The latest of each part that the server has sent.
  #wanted = null; // The latest settings asked for.
  #running = null; // The token of the loop that is running.

  constructor() {
    byId("run").onclick = () => (this.#running ? this.#pause() : this.#run());
    for (const action of ["step", "epoch", "reset"]) byId(action).onclick = () => this.#actOnce(action);
    byId("download").onclick = () => this.#download();
    byId("copy").onclick = () => this.#copy();
    byId("dismiss").onclick = () => notify([]);
    addEventListener("resize", () => this.#draw());
    addEventListener("keydown", pressShortcut);
  }

  async open(query) {
    await this.#configure("configure", query);
    byId("waiting").hidden = true;
  }

  /** An address with a mistake in it stays as it is, to be corrected, until a setting is changed. */
  async #configure(action, query) {
    this.#wanted = query;
    const { error, mistakes } = await this.#act(action, { query });
    if (error || this.#wanted !== query) return;
    notify(mistakes);
    this.#controls.show(this.#shown.query);
    if (!mistakes.length) history.replaceState(null, "", `?${new URLSearchParams(this.#shown.query)}`);
    this.#draw();
  }

  async #act(action, more = {}) {
    const reply = await this.#ask({ action, row: this.#walk.row, stage: this.#walk.stage, ...more });
    this.#show(reply);
    return reply;
  }

  #actOnce(action) {
    this.#pause();
    return this.#act(action);
  }

  /** Asks for one frame for each that the screen shows. A hidden tab shows none, and so it rests. */
  async #run() {
    const token = (this.#running = {});
    this.#showRunning();
    while (this.#running === token) await Promise.all([this.#act("run"), nextFrame()]);
  }

  #pause() {
    this.#running = null;
    this.#showRunning();
    if (this.#shown.frame) this.#findings.draw(this.#shown.frame, false);
  }

  #showRunning() {
    write("run", this.#running ? "Pause" : "Run");
    byId("run").classList.toggle("running", Boolean(this.#running));
    for (const id of ["rule", "findings"]) byId(id).ariaLive = this.#running ? "off" : "polite";
  }

  #show({ error, pause, ...parts }) {
    if (error) notify([error]);
    Object.assign(this.#shown, parts);
    if (parts.scene) {
      document.querySelector("main").hidden = false;
      for (const part of [this.#controls, this.#fit, this.#walk]) part.setScene(parts.scene);
    }
    if (error || pause) this.#pause();
    if (parts.frame) this.#draw();
  }

  #draw() {
    const { scene, frame, walk, script, query } = this.#shown;
    if (!frame) return;
    this.#walk.draw(walk); // First, as it decides how much room the others have.
    const columns = this.#diagram.draw(scene, frame, walk, query.edges);
    this.#controls.placeWidths(columns.slice(0, -1));
    drawHealth(frame, columns);
    this.#fit.draw(scene, frame, walk);
    drawLosses(scene, frame, query.l2 > 0);
    this.#findings.draw(frame, this.#running && frame.steps);
    write("epochs", frame.epoch.toLocaleString("en"));
    write("steps", frame.steps.toLocaleString("en"));
    write("script", script);
    const kept = frame.rewoundTo?.toLocaleString("en");
    write("rewound", kept ? `Training diverged, so the code and the model go back to step ${kept}, where the loss was lowest.` : "");
  }

  async #download() {
    const { model, name } = await this.#act("download");
    if (!model) return;
    const href = URL.createObjectURL(new Blob([bytesOf(model)]));
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  async #copy() {
    try {
      await navigator.clipboard.writeText(this.#shown.script);
      write("copied", "Copied.");
    } catch {
      getSelection().selectAllChildren(byId("script"));
      write("copied", "The code is selected: press Ctrl-C.");
    }
    setTimeout(() => write("copied", ""), 4000);
  }
}

new Playground().open(Object.fromEntries(new URLSearchParams(location.search)));
