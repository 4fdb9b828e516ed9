// The circle in which objects are counted, with those objects ringed.

import { button, element } from "./dom.js";
import { distance, dots, outline } from "./drawing.js";
import { icon } from "./icons.js";
import { Legend } from "./overlay.js";

const RIM_PX = 10;
const GRABBED_ANYWHERE_BELOW_PX = 70;
export const LANDMARK_RADIUS_UM = 16;

export class HotSpot {
  cursor = "move";
  #spot = null;
  #landmarks = [];
  #offset = null;
  #count = element("span");
  #label = element("div.pin.above.hot-spot", { hidden: true }, this.#count);

  /** With `onMove(centre)` it can be dragged; a null centre puts it back. */
  constructor(stage, onMove = null) {
    Object.assign(this, { stage, onMove, legend: new Legend(stage) });
    this.reset = button("Back to the hottest spot", () => onMove(null), { icon: "undo" });
    this.#label.append(this.reset);
    if (onMove) this.#label.prepend(icon("move"));
    stage.pins.append(this.#label);
    stage.layers.push(this);
  }

  async show(spot) {
    const stale = spot && spot.landmarks_url !== this.#spot?.landmarks_url;
    this.#spot = spot && { ...spot };
    this.reset.hidden = !(this.onMove && spot?.moved);
    this.legend.show(spot ? [spot.key] : []);
    this.stage.redraw();
    if (!stale) return;
    const landmarks = await this.stage.fetch(spot.landmarks_url);
    if (spot.landmarks_url === this.#spot?.landmarks_url) this.#landmarks = landmarks ?? [];
    this.stage.redraw();
  }

  grabs(point) {
    if (!this.onMove || !this.#spot || this.stage.tool) return false;
    const radiusPx = this.#spot.radius_um * this.stage.pxPerUm;
    const [right, down] = point.map(
      (um, axis) => (um - this.#spot.centre_um[axis]) * this.stage.pxPerUm,
    );
    const [pastRimPx, overTopPx] = [Math.hypot(right, down) - radiusPx, -down - radiusPx];
    const { offsetWidth: width, offsetHeight: height } = this.#label;
    const onLabel = Math.abs(right) < width / 2 && overTopPx > 0 && overTopPx < height + RIM_PX;
    return (
      onLabel ||
      (pastRimPx < RIM_PX && (pastRimPx > -RIM_PX || radiusPx < GRABBED_ANYWHERE_BELOW_PX))
    );
  }

  grab(point) {
    this.#offset = this.#spot.centre_um.map((um, axis) => um - point[axis]);
  }

  drag(point) {
    const within = (um, axis) => Math.min(Math.max(um, 0), this.stage.extent[2 + axis]);
    this.#spot.centre_um = point.map((um, axis) => within(um + this.#offset[axis], axis));
    this.#spot.count = this.#inside().length;
  }

  drop() {
    this.onMove(this.#spot.centre_um);
  }

  draw(context) {
    this.#label.hidden = !this.#spot;
    if (!this.#spot) return;
    const {
      centre_um: centre,
      radius_um: radius,
      count,
      key: [name, colour],
    } = this.#spot;
    const { stage } = this;
    context.beginPath();
    const ringed = stage.tool?.click ? [] : this.#inside(); // The bud tool rings them itself.
    dots(context, stage, ringed, Math.max(LANDMARK_RADIUS_UM * stage.pxPerUm, 0.5));
    outline(context, colour, { widthPx: 1.5, halo: stage.pxPerUm > 0.2 ? "white" : "transparent" });
    context.beginPath();
    dots(context, stage, [centre], radius * stage.pxPerUm);
    outline(context, colour, { widthPx: 2.5 });
    this.#count.textContent = `${name}: ${count}`;
    stage.place(this.#label, [centre[0], centre[1] - radius]);
  }

  #inside() {
    const { centre_um: centre, radius_um: radius } = this.#spot;
    return this.#landmarks.filter((point) => distance(point, centre) <= radius);
  }
}
