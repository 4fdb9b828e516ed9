// Click a ringed bud to remove it, and anywhere else to add one.

import { distance, dots, outline } from "../viewer/drawing.js";
import { LANDMARK_RADIUS_UM } from "../viewer/hot-spot.js";

const SMALLEST_PX_PER_UM = 0.4; // Below this a bud is a few pixels, and a click would be a guess.
const CLOSE_VIEW_UM = 500;

/** @typedef {[x: number, y: number]} Point */

export class BudTool {
  cursor = "crosshair";
  /** @type {Point[]} */
  #buds = [];
  #url = "";
  #colour = "";
  #clicks = 0;
  #stage;
  #send;

  /**
   * @param {import("../viewer/stage.js").Stage} stage
   * @param {(action: string, details: object) => void} send
   */
  constructor(stage, send) {
    this.#stage = stage;
    this.#send = send;
    stage.layers.push({ draw: this.#draw });
  }

  /**
   * The stored buds replace those on screen, which may hold a click that was refused.
   * @param {{ url: string, colour: string }} buds
   */
  async show({ url, colour }) {
    const clicks = this.#clicks;
    if (url === this.#url) return;
    [this.#url, this.#colour] = [url, colour];
    const stored = await this.#stage.fetch(url);
    if (clicks !== this.#clicks || url !== this.#url) return;
    this.#buds = stored ?? [];
    this.#stage.redraw();
  }

  /** @param {Point} point */
  click(point) {
    const { pxPerUm, element } = this.#stage;
    if (pxPerUm < SMALLEST_PX_PER_UM) {
      const sideUm = Math.min(CLOSE_VIEW_UM, element.clientWidth, element.clientHeight);
      this.#stage.fit([...point.map((um) => um - sideUm / 2), sideUm, sideUm], { glide: true });
      return;
    }
    const [ringed] = this.#buds
      .filter((bud) => distance(bud, point) <= LANDMARK_RADIUS_UM)
      .sort((one, other) => distance(one, point) - distance(other, point));
    this.#buds = ringed ? this.#buds.filter((bud) => bud !== ringed) : [...this.#buds, point];
    this.#clicks += 1;
    this.#url = "";
    this.#send(ringed ? "remove_bud" : "add_bud", { point_um: ringed ?? point });
    this.#stage.redraw();
  }

  /** @param {CanvasRenderingContext2D} context */
  #draw = (context) => {
    const { box, pxPerUm } = this.#stage;
    if (!Object.is(this.#stage.tool, this) || !box) return;
    const [left, top, width, height] = box;
    const inView = this.#buds.filter(
      ([x, y]) => x > left && x < left + width && y > top && y < top + height,
    );
    context.beginPath();
    dots(context, this.#stage, inView, Math.max(LANDMARK_RADIUS_UM * pxPerUm, 0.5));
    outline(context, this.#colour, { widthPx: 1.5, halo: pxPerUm > 0.2 ? "white" : "transparent" });
  };
}
