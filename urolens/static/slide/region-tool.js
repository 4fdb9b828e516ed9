// Draw an outline by hand.

import { drawRegion } from "../viewer/corrections.js";
import { INK, distance } from "../viewer/drawing.js";

const STEP_PX = 4;
const SMALLEST_AREA_PX2 = 150;

export class RegionTool {
  cursor = "crosshair";
  #polygon = [];

  constructor(stage, kind, onDrawn) {
    Object.assign(this, { stage, kind, onDrawn });
    stage.layers.push(this);
  }

  grabs() {
    return this.stage.tool === this;
  }

  grab(point) {
    this.#polygon = [point];
  }

  drag(point) {
    const movedPx = distance(point, this.#polygon.at(-1)) * this.stage.pxPerUm;
    if (movedPx >= STEP_PX) this.#polygon.push(point);
  }

  /** A slip of the mouse is no region: as an inclusion, it would leave out the whole slide. */
  drop() {
    const polygon_um = this.#polygon.map((point) => point.map((um) => Number(um.toFixed(1))));
    this.#polygon = [];
    const isOutline = area(polygon_um) * this.stage.pxPerUm ** 2 >= SMALLEST_AREA_PX2;
    if (isOutline) this.onDrawn({ kind: this.kind, polygon_um });
  }

  draw(context) {
    const region = { kind: this.kind, polygon_um: this.#polygon };
    if (this.#polygon.length > 1) drawRegion(context, this.stage, region, INK);
  }
}

function area(polygon) {
  const crossed = polygon.map(([x, y], index) => {
    const [previousX, previousY] = polygon.at(index - 1);
    return previousX * y - x * previousY;
  });
  return Math.abs(crossed.reduce((sum, part) => sum + part, 0)) / 2;
}
