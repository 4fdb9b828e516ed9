// One view on the screen: a live stage, and the words that go with it.

import { CorrectionsLayer } from "../viewer/corrections.js";
import { element } from "../viewer/dom.js";
import { frame } from "../viewer/drawing.js";
import { HotSpot } from "../viewer/hot-spot.js";
import { Ruler } from "../viewer/lengths.js";
import { OutlinesLayer } from "../viewer/outlines.js";
import { OverlayLayer, findOverlay } from "../viewer/overlay.js";
import { Stage } from "../viewer/stage.js";
import { TreesLayer } from "../viewer/trees.js";
import { Notes } from "./notes.js";

export class Pane {
  /** The overlays that may be shown now. */
  overlays = [];
  #notes = new Notes();
  #chosen = null;

  constructor(parent, step) {
    const picture = element("div.picture");
    this.element = parent.appendChild(element("section.pane", {}, picture, this.#notes.element));
    if (!step.image) return;
    const stage = (this.stage = new Stage(picture, step.image, step.box));
    this.overlay = new OverlayLayer(stage);
    this.corrections = new CorrectionsLayer(stage);
    this.hotSpot = new HotSpot(stage);
    this.outlines = new OutlinesLayer(stage);
    if (step.trees) new TreesLayer(stage).show(step.trees);
    if (step.field_box)
      stage.layers.push({ draw: (context) => frame(context, stage, step.field_box) });
    this.ruler = new Ruler(stage);
  }

  /** Unless `revealed`, nothing on the pane tells the model's opinion. */
  update(step, revealed) {
    if (step === this.step && revealed === this.revealed) return;
    Object.assign(this, { step, revealed });
    this.#notes.show(step, revealed);
    if (!this.stage) return;
    this.overlays = (revealed && step.overlays) || [];
    this.#showOverlay();
    this.outlines.show(revealed ? step.outlines_url : undefined);
    this.corrections.show(revealed ? step.corrections : null);
    this.hotSpot.show(revealed ? step.hot_spot : null);
  }

  /** Another overlay than the saved one, for a question. */
  choose(overlay, opacity) {
    this.#chosen = { overlay: overlay.name, cam_class: overlay.cam_class, opacity };
    this.#showOverlay();
  }

  toggleRuler() {
    if (!this.stage) return;
    this.stage.tool = this.stage.tool ? null : this.ruler;
    this.ruler.clear();
  }

  /** Back to the view as it was saved. */
  reset() {
    if (!this.stage) return;
    if (this.stage.tool) this.toggleRuler();
    this.stage.fit(this.step.box);
    if (!this.#chosen) return;
    this.#chosen = null;
    this.#showOverlay();
  }

  close() {
    this.stage?.close();
    this.element.remove();
  }

  #showOverlay() {
    const look = this.#chosen ?? this.step;
    this.overlay.show(findOverlay(this.overlays, look), look.opacity);
  }
}
