// A picture of unknown scale, and a ruler to lay along its scale bar.

import { element } from "./dom.js";
import { Ruler } from "./lengths.js";
import { Stage } from "./stage.js";

export default class Calibration {
  static styles = ["viewer/viewer.css"];
  element = element("div.viewer.calibration");
  #stage = null;

  constructor({ send, signal }) {
    this.send = send;
    signal.onabort = () => this.#stage?.close();
  }

  update({ image }) {
    if (this.#stage) return;
    this.#stage = new Stage(this.element, image);
    this.#stage.addZoomButtons();
    this.#stage.tool = new Ruler(this.#stage, (length_px) => this.send("measure", { length_px }));
  }
}
