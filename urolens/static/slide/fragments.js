// Each fragment's number, and its site once it is in a core.

import { element } from "../viewer/dom.js";

const READING_PX_PER_UM = 0.7; // From here on, a label would hide cells that are being read.

export class FragmentsLayer {
  #pins = [];

  constructor(stage) {
    this.stage = stage;
    stage.layers.push(this);
  }

  show(fragments) {
    for (const [pin] of this.#pins) pin.remove();
    this.#pins = fragments.map(({ number, site, point_um }) => {
      const text = site ? `${number} · ${site}` : String(number);
      return [this.stage.pins.appendChild(element("div.pin.fragment", {}, text)), point_um];
    });
  }

  draw() {
    for (const [pin, point] of this.#pins) {
      pin.hidden = this.stage.pxPerUm > READING_PX_PER_UM;
      this.stage.place(pin, point);
    }
  }
}
