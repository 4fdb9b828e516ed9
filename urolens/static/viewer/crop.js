// A picture, and a box to drag around the tissue in question.

import { element } from "./dom.js";
import { frame } from "./drawing.js";
import { Stage } from "./stage.js";

/** @typedef {[x: number, y: number]} Point */

export default class Crop {
  static styles = ["viewer/viewer.css"];
  element = element("div.viewer.crop");
  cursor = "crosshair";
  /** @type {Stage | null} */
  #stage = null;
  /** @type {Point} */
  #from = [0, 0];
  /** @type {[left: number, top: number, right: number, bottom: number] | null} */
  #edges = null;
  #send;

  /** @param {{ send: (action: string, details: object) => void, signal: AbortSignal }} bridge */
  constructor({ send, signal }) {
    this.#send = send;
    signal.onabort = () => this.#stage?.close();
  }

  /** @param {{ image: object }} content */
  update({ image }) {
    if (this.#stage) return;
    this.#stage = new Stage(this.element, image);
    this.#stage.addZoomButtons();
    this.#stage.layers.push(this);
  }

  grabs() {
    return true;
  }

  /** @param {Point} point */
  grab(point) {
    this.#from = this.#onPicture(point);
  }

  /** @param {Point} point */
  drag(point) {
    const [[x0, y0], [x1, y1]] = [this.#from, this.#onPicture(point)];
    this.#edges = [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
  }

  drop() {
    this.#send("crop", { edges_um: this.#edges });
  }

  /** @param {CanvasRenderingContext2D} context */
  draw(context) {
    if (!this.#edges) return;
    const [left, top, right, bottom] = this.#edges;
    frame(context, this.#stage, [left, top, right - left, bottom - top]);
  }

  /**
   * @param {Point} point
   * @returns {Point}
   */
  #onPicture([x, y]) {
    const [, , width = 0, height = 0] = this.#stage?.extent ?? [];
    return [Math.min(Math.max(x, 0), width), Math.min(Math.max(y, 0), height)];
  }
}
