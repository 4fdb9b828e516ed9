// The objects that the model outlined on a patch or a field, such as nests and buds.

import { INK, outline, trace } from "./drawing.js";
import { Legend } from "./overlay.js";

/** @typedef {{ key: [name: string, colour: string], polygons_um: number[][][] }} Kind */

export class OutlinesLayer {
  /** @type {Kind[]} */
  #kinds = [];
  /** @type {string | undefined} */
  #url;
  #stage;
  #legend;

  /** @param {import("./stage.js").Stage} stage */
  constructor(stage) {
    this.#stage = stage;
    this.#legend = new Legend(stage);
    stage.layers.push(this);
  }

  /** @param {string} [url] With none, nothing is drawn. */
  async show(url) {
    if (url === this.#url) return;
    this.#url = url;
    /** @type {Kind[] | null} */
    const kinds = url ? await this.#stage.fetch(url) : [];
    if (url !== this.#url) return;
    this.#kinds = kinds ?? [];
    this.#legend.show(kinds?.map(({ key }) => key) ?? [["The outlines could not be loaded"]]);
    this.#stage.redraw();
  }

  /** @param {CanvasRenderingContext2D} context */
  draw(context) {
    for (const { key, polygons_um } of this.#kinds) {
      context.beginPath();
      for (const polygon of polygons_um) trace(context, this.#stage, [...polygon, polygon[0]]);
      outline(context, key[1], { widthPx: 1, halo: INK });
    }
  }
}
