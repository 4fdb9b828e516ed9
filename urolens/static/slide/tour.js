// "Look here first": the fields that decide the result, to be stepped through in order.

import { button, element } from "../viewer/dom.js";

export class Tour {
  #fields = [];
  #seen = new Set();
  #place = -1;
  #stops = element("div.stops");
  #why = element("span.why");
  element = element(
    "div.bar.tour",
    { hidden: true, role: "group", ariaLabel: "Look here first" },
    element("strong", {}, "Look here first"),
    this.#stops,
    this.#why,
    button("Next", () => this.step(1), { key: "N" }),
  );

  constructor(onVisit) {
    this.onVisit = onVisit;
    this.element.lastChild.append(element("kbd", {}, "N"));
  }

  /** A correction changes the ranking. The tour then goes on from the first field not yet seen. */
  show(fields, chosenIndex) {
    const ranking = (some) => some.map(({ index }) => index).join();
    if (ranking(fields) !== ranking(this.#fields)) {
      this.#place =
        Math.max(
          fields.findIndex(({ index }) => !this.#seen.has(index)),
          0,
        ) - 1;
    }
    this.#fields = fields;
    this.element.hidden = !fields.length;
    this.#stops.replaceChildren(
      ...fields.map((field, place) => this.#stop(field, place, chosenIndex)),
    );
    this.#why.textContent = fields.find(({ index }) => index === chosenIndex)?.why ?? "";
    const current = this.#stops.querySelector("[aria-pressed=true]");
    if (current) this.#stops.scrollLeft = current.offsetLeft - this.#stops.clientWidth / 2;
  }

  step(by) {
    const count = this.#fields.length;
    if (count) this.#visit((Math.max(this.#place + by, -1) + count) % count);
  }

  #visit(place) {
    const field = this.#fields[place];
    this.#place = place;
    this.#seen.add(field.index);
    this.onVisit(field);
  }

  #stop({ index, why, colour }, place, chosenIndex) {
    const stop = button(String(place + 1), () => this.#visit(place));
    stop.classList.toggle("seen", this.#seen.has(index));
    stop.style.borderBottomColor = colour;
    return Object.assign(stop, { title: why, ariaPressed: index === chosenIndex });
  }
}
