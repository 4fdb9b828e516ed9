// A hand of fields to label, one key each. The next is there at once, and the server follows.

import { bindKeys, button, element, swatch } from "../viewer/dom.js";

const SKIPPED = "";

/**
 * @typedef {{ key: string, name: string, colour: string, shortcut: string }} Choice
 * @typedef {object} Card
 * @property {string} name
 * @property {string | null} label
 * @property {string} url
 * @property {number} shape Its width over its height.
 * @property {number} bar_share
 * @property {string} bar_text
 * @property {{ url: string, frame: number[] } | null} surroundings The frame is in shares of it.
 * @typedef {{ name: string, picture: HTMLImageElement, field: HTMLElement, around: HTMLElement }} View
 */

export default class Hand {
  static styles = ["viewer/viewer.css", "teaching/hand.css"];
  /** @type {View[]} */
  #views = [];
  /** @type {Choice[]} */
  #choices = [];
  /** @type {Map<string, string | null>} */
  #labels = new Map();
  #place = 0;
  #isDealing = false;
  #send;
  #isPending;
  #signal;
  #field = element("div.field");
  #around = element("div.around");
  #status = element("strong", { role: "status" });
  #buttons = element("div.labels");
  #dots = element("div.dots");
  element = element(
    "div.viewer.hand",
    {},
    this.#field,
    element("div.side", {}, this.#status, this.#dots, this.#buttons, this.#around),
  );

  /**
   * @param {object} link
   * @param {(name: string, details?: object) => void} link.send
   * @param {(...names: string[]) => boolean} link.isPending
   * @param {AbortSignal} link.signal
   */
  constructor({ send, isPending, signal }) {
    this.#send = send;
    this.#isPending = isPending;
    this.#signal = signal;
  }

  /** @param {{ cards: Card[], choices: Choice[] }} content */
  update({ cards, choices }) {
    if (!this.#choices.length) this.#bindKeys(choices);
    this.#choices = choices;
    const isOtherHand = `${cards.map(nameOf)}` !== `${this.#views.map(nameOf)}`;
    if (isOtherHand || !this.#isPending("label")) {
      this.#labels = new Map(cards.map(({ name, label }) => [name, label]));
    }
    if (isOtherHand) {
      this.#views = cards.map((card) => viewOf(card));
      this.#place = this.#nextOpen(0);
    }
    this.#isDealing = this.#isPending("deal");
    this.#draw();
  }

  /** @param {Choice[]} choices */
  #bindKeys(choices) {
    const actions = {
      ...Object.fromEntries(choices.map(({ key, shortcut }) => [shortcut, () => this.#give(key)])),
      s: () => this.#give(SKIPPED),
      Backspace: () => this.#go(this.#place - 1),
      ArrowLeft: () => this.#go(this.#place - 1),
      ArrowRight: () => this.#go(this.#place + 1),
      n: () => this.#deal(),
    };
    // A key that is held down would label fields that nobody has looked at.
    const ignoreRepeat = (/** @type {KeyboardEvent} */ event) => {
      if (event.repeat && !event.key.startsWith("Arrow")) event.stopImmediatePropagation();
    };
    window.addEventListener("keydown", ignoreRepeat, { signal: this.#signal, capture: true });
    bindKeys(actions, this.#signal);
  }

  /** @param {string} label */
  #give(label) {
    const view = this.#views[this.#place];
    const isSeen = view?.picture.complete && view.picture.naturalWidth > 0;
    if (!view || this.#isDealing || !(isSeen || label === SKIPPED)) return;
    this.#labels.set(view.name, label);
    this.#send("label", { card: view.name, label });
    this.#go(this.#nextOpen(this.#place + 1));
  }

  /** @param {number} from */
  #nextOpen(from) {
    const open = this.#views.flatMap(({ name }, place) =>
      this.#labels.get(name) === null ? [place] : [],
    );
    return open.find((place) => place >= from) ?? open[0] ?? this.#views.length;
  }

  /** @param {number} place One past the last card is the end of the hand. */
  #go(place) {
    this.#place = Math.max(0, Math.min(place, this.#views.length));
    this.#draw();
  }

  #deal() {
    if (this.#isDealing || this.#views[this.#place]) return;
    this.#isDealing = true;
    this.#send("deal");
    this.#draw();
  }

  #draw() {
    const view = this.#views[this.#place];
    const given = [...this.#labels.values()].filter(Boolean).length;
    this.#status.textContent = view
      ? `Field ${this.#place + 1} of ${this.#views.length}`
      : `You labelled ${given} of these ${this.#views.length}`;
    this.#field.replaceChildren(view?.field ?? this.#ending());
    this.#around.replaceChildren(view?.around ?? "");
    this.#dots.replaceChildren(...this.#views.map((_, place) => this.#dot(place)));
    const label = view && this.#labels.get(view.name);
    const choices = this.#choices.map(({ key, name, colour, shortcut }) => {
      const choice = keyed(name, shortcut.toUpperCase(), () => this.#give(key));
      choice.prepend(swatch(colour));
      return Object.assign(choice, { disabled: !view, ariaPressed: `${label === key}` });
    });
    const skip = keyed("Skip", "S", () => this.#give(SKIPPED));
    const back = keyed("Back", "←", () => this.#go(this.#place - 1));
    Object.assign(skip, { disabled: !view, ariaPressed: `${label === SKIPPED}` });
    back.disabled = this.#place === 0;
    this.#buttons.replaceChildren(...choices, skip, back);
  }

  /** @param {number} place */
  #dot(place) {
    const label = this.#labels.get(this.#views[place].name);
    const choice = this.#choices.find(({ key }) => key === label);
    const said = choice?.name ?? (label === SKIPPED ? "skipped" : "no label");
    const dot = button(`Field ${place + 1}: ${said}`, () => this.#go(place));
    dot.replaceChildren(label === SKIPPED ? "–" : "");
    dot.style.background = choice?.colour ?? "";
    return Object.assign(dot, { ariaCurrent: `${place === this.#place}` });
  }

  #ending() {
    if (this.#isDealing) return element("p", {}, "Choosing the next fields…");
    const more = keyed("Deal the next fields", "N", () => this.#deal());
    more.classList.add("primary");
    const advice =
      "They are chosen by what it has learned so far. About fifty labels make a start.";
    return element("div.ending", {}, more, element("p", {}, advice));
  }
}

/** @param {{ name: string }} card */
const nameOf = (card) => card.name;

/**
 * @param {string} label
 * @param {string} key
 * @param {() => void} onclick
 * @returns {HTMLButtonElement}
 */
function keyed(label, key, onclick) {
  const made = button(label, onclick);
  made.append(element("kbd", {}, key));
  return made;
}

/**
 * Made for the whole hand at once, so that the browser has each picture before its turn.
 * @param {Card} card
 * @returns {View}
 */
function viewOf({ name, url, shape, bar_share, bar_text, surroundings }) {
  const picture = element("img", { src: url, alt: "The field to label" });
  picture.onerror = () => (picture.alt = "This field could not be read. Skip it.");
  const bar = element("div.bar", {}, element("span", {}, bar_text));
  bar.style.width = `${100 * bar_share}%`;
  const field = element("figure", {}, picture, bar);
  field.style.setProperty("--shape", `${shape}`);
  const around = element("figure");
  if (surroundings) {
    const [left, top, width, height] = surroundings.frame.map((share) => `${100 * share}%`);
    const frame = element("div.frame");
    Object.assign(frame.style, { left, top, width, height });
    around.append(element("img", { src: surroundings.url, alt: "Its surroundings" }), frame);
  }
  return { name, picture, field, around };
}
