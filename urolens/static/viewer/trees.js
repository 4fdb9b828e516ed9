// The minimum spanning trees of a field's nuclei, drawn sharp at any zoom.

import { INK, dots, outline, trace } from "./drawing.js";
import { Legend, fetchOrNull } from "./overlay.js";

const LINE_UM = 0.7;

export class TreesLayer {
  #trees = null;
  #keys = {};

  constructor(stage) {
    this.stage = stage;
    this.legend = new Legend(stage);
    stage.layers.push(this);
  }

  /** `keys` holds the name and colour of each part to draw: `intra`, `inter` and `nuclei`. */
  async show({ url, keys }) {
    this.#keys = keys;
    this.#trees = await (await fetchOrNull(url))?.json();
    const named = ([part, [name, colour]]) => [
      part === "intra" ? `${name} (edges to ${Number(this.#trees.cut_um.toFixed(1))} µm)` : name,
      colour,
    ];
    this.legend.show(this.#trees ? Object.entries(keys).map(named) : [["No nuclei were measured here"]]);
    this.stage.redraw();
  }

  draw(context) {
    if (!this.#trees) return;
    const widthPx = Math.min(Math.max(LINE_UM * this.stage.pxPerUm, 0.5), 5);
    for (const part of ["inter", "intra"].filter((name) => this.#keys[name])) {
      context.beginPath();
      for (const ends of this.#trees[`${part}_um`]) trace(context, this.stage, ends);
      outline(context, this.#keys[part][1], { widthPx, halo: INK });
    }
    context.beginPath();
    dots(context, this.stage, this.#trees.nuclei_um, 1.3 * widthPx);
    outline(context, INK, { widthPx: 1, halo: "transparent" });
    context.fillStyle = this.#keys.nuclei[1];
    context.fill();
  }
}
