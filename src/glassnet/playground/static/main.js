// Joins the controls, the server and the pictures.

import { bytesOf, connect } from "./connection.js";
import { Controls } from "./controls.js";
import { Diagram } from "./diagram.js";
import { byId, element, write } from "./dom.js";
import { Fit } from "./fit.js";
import { Losses } from "./losses.js";
import { Walk } from "./walk.js";

const SHORTCUTS = { p: "run", s: "step", e: "epoch", r: "reset" };

const nextFrame = () => new Promise(requestAnimationFrame);

class Playground {
  #ask = connect((reply) => this.#show(reply));
  #controls = new Controls((query) => this.#configure(query));
  #diagram = new Diagram(() => this.#draw());
  #fit = new Fit((row) => this.#walk.pick(row));
  #losses = new Losses();
  #walk = new Walk(() => this.#actOnce("look"));
  #shown = {}; // The latest of each part that the server has sent.
  #wanted = null; // The latest settings asked for.
  #running = null; // The token of the loop that is running.

  constructor() {
    byId("run").onclick = () => (this.#running ? this.#pause() : this.#run());
    for (const action of ["step", "epoch", "reset"]) byId(action).onclick = () => this.#actOnce(action);
    byId("download").onclick = () => this.#download();
    byId("copy").onclick = () => this.#copy();
    addEventListener("resize", () => this.#draw());
    addEventListener("keydown", ({ key, target, ctrlKey, metaKey, altKey }) => {
      const isTaken = ctrlKey || metaKey || altKey || target.matches("select, [type=number]");
      if (!isTaken && key in SHORTCUTS) byId(SHORTCUTS[key]).click();
    });
  }

  async open(query) {
    const { error } = await this.#configure(query);
    if (error && !this.#shown.scene && (await this.#configure({})).scene) {
      write("problem", `${error} The address was set aside, and these are the usual settings.`);
    }
    byId("waiting").hidden = true;
  }

  async #configure(query) {
    this.#wanted = query;
    const reply = await this.#act("configure", { query });
    if (this.#wanted === query && this.#shown.query) {
      this.#controls.show(this.#shown.query);
      history.replaceState(null, "", `?${new URLSearchParams(this.#shown.query)}`);
      this.#draw();
    }
    return reply;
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
  }

  #showRunning() {
    write("run", this.#running ? "Pause" : "Run");
    byId("run").classList.toggle("running", Boolean(this.#running));
    byId("rule").ariaLive = this.#running ? "off" : "polite";
  }

  #show({ error, pause, divergence, ...parts }) {
    if (error || pause) this.#pause();
    write("problem", error || divergence || "");
    Object.assign(this.#shown, parts);
    if (parts.scene) {
      document.querySelector("main").hidden = false;
      for (const part of [this.#controls, this.#fit, this.#walk]) part.setScene(parts.scene);
      this.#losses.clear();
    }
    if (parts.frame) {
      this.#losses.record(parts.frame);
      this.#draw();
    }
  }

  #draw() {
    const { scene, frame, walk, script, query } = this.#shown;
    if (!frame) return;
    this.#controls.placeWidths(this.#diagram.draw(scene, frame, walk));
    this.#fit.draw(scene, frame, walk);
    this.#losses.draw(scene, frame, query.l2 > 0);
    this.#walk.draw(walk);
    write("epochs", frame.epoch.toLocaleString("en"));
    write("steps", frame.steps.toLocaleString("en"));
    write("script", script);
  }

  async #download() {
    const { model } = await this.#act("download");
    if (!model) return;
    const href = URL.createObjectURL(new Blob([bytesOf(model)]));
    element("a", { href, download: `${this.#shown.query.data}.glassnet` }).click();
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
