// The minimum spanning trees of a field's nuclei, drawn sharp at any zoom.

import { dots, outline, screenBox, trace } from "./drawing.js";
import { Legend } from "./overlay.js";

const NUCLEUS_RADIUS_UM = 1.1;
const LINE_UM = 0.5;

export class TreesLayer {
  #trees = null;
  #keys = {};
  #veil = "";

  constructor(stage) {
    this.stage = stage;
    this.legend = new Legend(stage);
    stage.layers.push(this);
  }

  /** `keys` holds the name and colour of each part to draw: `intra`, `inter` and `nuclei`. */
  async show({ url, keys, tissue_opacity }) {
    this.#keys = keys;
    this.#veil = `rgb(255 255 255 / ${1 - tissue_opacity})`;
    this.#trees = await this.stage.fetch(url);
    const named = ([part, [name, colour]]) => [
      part === "intra" ? `${name} (up to ${Number(this.#trees.cut_um.toFixed(1))} µm)` : name,
      colour,
    ];
    this.legend.show(
      this.#trees ? Object.entries(keys).map(named) : [["No trees could be drawn here"]],
    );
    this.stage.redraw();
  }

  draw(context) {
    if (!this.#trees) return;
    context.fillStyle = this.#veil;
    context.fillRect(...screenBox(this.stage, this.#trees.box));
    const widthPx = Math.min(Math.max(LINE_UM * this.stage.pxPerUm, 0.5), 2.5);
    for (const part of ["inter", "intra"].filter((name) => this.#keys[name])) {
      context.beginPath();
      for (const ends of this.#trees[`${part}_um`]) trace(context, this.stage, ends);
      outline(context, this.#keys[part][1], { widthPx });
    }
    context.beginPath();
    dots(context, this.stage, this.#trees.nuclei_um, NUCLEUS_RADIUS_UM * this.stage.pxPerUm);
    outline(context, "white", { widthPx: 0.5 });
    context.fillStyle = this.#keys.nuclei[1];
    context.fill();
  }
}
