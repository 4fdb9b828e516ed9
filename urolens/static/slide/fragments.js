// Each fragment's number, and its site once it is in a core.

import { element } from "../viewer/dom.js";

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
      return [this.stage.pins.appendChild(element("div.pin.above.fragment", {}, text)), point_um];
    });
  }

  draw() {
    for (const [pin, point] of this.#pins) this.stage.place(pin, point);
  }
}
