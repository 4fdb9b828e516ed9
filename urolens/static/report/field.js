// One value of the report. What the model proposes is only ever its placeholder.

import { element } from "../viewer/dom.js";
import { redraw } from "./keeping.js";

/** @import { Choices, Value } from "./types.js" */

const UNIT = /\s*(%|mm[2²]?)$/;
const DECIMAL_COMMA = /,(?=\d{1,2}$)/;

export class Field {
  /** @type {Value} */
  #own = null;
  #isTyping = false;
  #hint = element("div.hint");

  /**
   * @param {"text" | "number" | "choice"} kind
   * @param {(value: Value, before: Value) => void} onChange
   * @param {object} properties Of the control.
   */
  constructor(kind, onChange, properties = {}) {
    const typed = { dir: "auto", inputMode: kind === "number" ? "decimal" : "text" };
    this.control =
      kind === "choice" ? element("select") : element("input", { ...typed, ...properties });
    this.element = element(`div.field.${kind}`, {}, this.control, this.#hint);
    this.control.oninput = () => {
      this.#isTyping = true;
    };
    this.control.onblur = () => {
      this.#isTyping = false;
    };
    this.control.onchange = () => {
      const [text, before] = [this.control.value.trim(), this.#own];
      this.#own = text === "" ? null : kind === "number" ? numberIn(text) : text;
      this.#isTyping = false;
      onChange(this.#own, before);
    };
  }

  /**
   * @param {object} state
   * @param {string} state.label
   * @param {Value} [state.own]
   * @param {Value} [state.proposed]
   * @param {string} [state.hint]
   * @param {string} [state.empty] What a list calls having no value.
   * @param {Choices} [state.choices]
   */
  update({ label, own = null, proposed = null, hint = "", empty = "Choose…", choices }) {
    const { control } = this;
    const name = choices?.find(([value]) => value === proposed)?.[1] ?? proposed;
    const standIn = name === null ? "" : `[${name}]`;
    control.ariaLabel = label;
    control.title = standIn && "Proposed, and not yet confirmed";
    control.classList.toggle("proposed", Boolean(standIn));
    this.#hint.textContent = this.#hint.title = hint;
    if (choices) {
      const listed = [["", own === null ? standIn || empty : "Clear"], ...choices];
      redraw(control, listed, () => listed.map(([value, text]) => new Option(text, value)));
    } else if (control.inputMode === "decimal") control.placeholder = standIn;
    // While typing, the old value stays too, so that a change in another window is noticed.
    if (this.#isTyping) return;
    this.#own = own;
    if (control.value !== String(own ?? "")) control.value = own ?? "";
  }
}

/**
 * As people type it: "4,5 mm". What is no number stays text, for the server to explain.
 * @param {string} text
 */
function numberIn(text) {
  const digits = text.replace(UNIT, "").replace(DECIMAL_COMMA, ".");
  return /^-?\d*\.?\d+$/.test(digits) ? Number(digits) : text;
}
