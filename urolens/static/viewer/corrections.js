// The clinician's regions and corrected fields, outlined on the tissue.

import { button, element } from "./dom.js";
import { outline, screenBox, trace } from "./drawing.js";
import { Legend } from "./overlay.js";

const LABEL_MARGIN_PX = 50;

export class CorrectionsLayer {
  #corrections = null;
  #labels = [];

  /** With `onRemove(region)`, each region has a label that can remove it. */
  constructor(stage, onRemove = null) {
    Object.assign(this, { stage, onRemove, legend: new Legend(stage) });
    stage.layers.push(this);
  }

  show(corrections) {
    this.#corrections = corrections;
    const { regions = [], relabelled = [], rejected = [], keys } = corrections ?? {};
    for (const label of this.#labels) label.remove();
    this.#labels = regions.map((region) => this.#label(region));
    this.stage.pins.append(...this.#labels);
    const marked = Object.entries({ relabelled, rejected }).filter(([, boxes]) => boxes.length);
    this.legend.show(marked.map(([kind]) => keys[kind]));
    this.stage.redraw();
  }

  draw(context) {
    if (!this.#corrections) return;
    const { regions, keys } = this.#corrections;
    for (const kind of ["rejected", "relabelled"]) {
      context.beginPath();
      for (const box of this.#corrections[kind]) context.rect(...screenBox(this.stage, box));
      outline(context, keys[kind][1]);
    }
    for (const [index, region] of regions.entries()) {
      drawRegion(context, this.stage, region, region.key[1]);
      this.stage.place(this.#labels[index], this.#labelPoint(region));
    }
  }

  /** The highest corner at which the label is in view, if there is one. */
  #labelPoint({ polygon_um }) {
    const [left, top, width, height] = this.stage.box;
    const margin = LABEL_MARGIN_PX / this.stage.pxPerUm;
    const within = (um, start, length) => um > start + margin && um < start + length - margin;
    const corners = polygon_um.toSorted((one, other) => one[1] - other[1]);
    return corners.find(([x, y]) => within(x, left, width) && within(y, top, height)) ?? corners[0];
  }

  #label(region) {
    const remove =
      this.onRemove && button("Remove region", () => this.onRemove(region), { icon: "close" });
    return element("div.pin.above", {}, region.key[0], remove);
  }
}

export function drawRegion(context, stage, { kind, polygon_um }, colour) {
  context.beginPath();
  trace(context, stage, polygon_um);
  context.closePath();
  outline(context, colour, { dashes: kind === "exclude" ? [7, 5] : [] });
}
