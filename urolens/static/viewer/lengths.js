// The scale bar and the ruler. A length on an assumed scale always says so.

import { element } from "./dom.js";
import { INK, distance, dots, outline, trace } from "./drawing.js";

const LONGEST_BAR_EM = 11;

export function scaleBar(stage) {
  const [line, label] = [element("div.line"), element("span")];
  const bar = element("div.scale-bar.card", {}, label, line);
  stage.element.append(bar);
  return {
    draw() {
      const longestUm =
        (LONGEST_BAR_EM * parseFloat(getComputedStyle(bar).fontSize)) / stage.pxPerUm;
      const power = 10 ** Math.floor(Math.log10(longestUm));
      const lengthUm = [5, 2, 1].find((factor) => factor * power <= longestUm) * power;
      line.style.width = `${lengthUm * stage.pxPerUm}px`;
      label.textContent = describeLength(lengthUm, stage.image);
    },
  };
}

/** A layer, and the tool that draws it. */
export class Ruler {
  cursor = "crosshair";
  #ends = null;
  #label = element("div.pin.above", { hidden: true });

  constructor(stage, onMeasured = () => {}) {
    Object.assign(this, { stage, onMeasured });
    stage.pins.append(this.#label);
    stage.layers.push(this);
  }

  grabs() {
    return this.stage.tool === this;
  }

  grab(point) {
    this.#ends = [point, point];
  }

  drag(point) {
    this.#ends[1] = point;
  }

  drop() {
    this.onMeasured(distance(...this.#ends));
  }

  clear() {
    this.#ends = null;
    this.stage.redraw();
  }

  draw(context) {
    this.#label.hidden = !this.#ends || !distance(...this.#ends);
    if (this.#label.hidden) return;
    context.beginPath();
    trace(context, this.stage, this.#ends);
    dots(context, this.stage, this.#ends, 2.5);
    outline(context, INK);
    const [from, to] = this.#ends;
    this.#label.textContent = describeLength(distance(from, to), this.stage.image);
    this.stage.place(this.#label, [(from[0] + to[0]) / 2, (from[1] + to[1]) / 2]);
  }
}

function describeLength(lengthUm, { scale_origin }) {
  if (scale_origin === "unknown") return `${Number(lengthUm.toFixed(1))} px`;
  const [value, unit] = lengthUm < 999.5 ? [lengthUm, "µm"] : [lengthUm / 1000, "mm"];
  const caveat = scale_origin === "assumed" ? " (assumed scale)" : "";
  return `${Number(value.toPrecision(3))} ${unit}${caveat}`;
}
