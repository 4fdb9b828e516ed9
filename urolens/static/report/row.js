// A row of the report: one core, or a whole image.

import { button, element } from "../viewer/dom.js";
import { Field } from "./field.js";
import { arrange, keep, redraw } from "./keeping.js";

/** @import { Button, Choices, Edit, Row, Save, Value } from "./types.js" */

/** @type {Choices} */
const ROLES = [
  ["counted", "Counted"],
  ["repeat", "Another level of a core already counted"],
  ["omitted", "Left out of the report"],
];
const FIXED_COLUMNS = 4;

/**
 * @param {Row} row
 * @returns {Edit[]} None where there is nothing to confirm.
 */
export function confirming({ key, proposed, own, role }) {
  const isOpen = (own.diagnosis || proposed.diagnosis) && Object.keys(proposed).length;
  return isOpen && role !== "omitted" ? [["confirm", { row: key, seen: proposed }]] : [];
}

export class ReportRow {
  #row;
  #save;
  /** @type {Map<string, { cell: HTMLElement, field: Field }>} */
  #values = new Map();
  #picture = element("a.picture");
  #site;
  #remark;
  #findings = element("div.findings");
  #confirm = button("Confirm", () => this.#save(...confirming(this.#row)));
  #state = element("span.state");
  #more = button("⋯", () => this.#unfold(this.#options.hidden));
  #options = element("div.options", { hidden: true });
  #notices = element("div.notices");
  #below = element("td", {}, this.#notices, this.#options);
  #line = element("tr");
  element = element("tbody", {}, this.#line, element("tr.below", {}, this.#below));

  /**
   * @param {Row} row
   * @param {Save} save
   */
  constructor(row, save) {
    this.#row = row;
    this.#save = save;
    this.#site = new Field(
      "text",
      (value, before) => save(["name_site", { row: row.key, value, before }]),
      { placeholder: "Site", maxLength: 40 },
    );
    this.#remark = this.#field("text", "remark", { placeholder: "Remark", maxLength: 300 });
    this.#more.classList.add("more");
    this.#unfold(false);
    this.before = [this.#picture, this.#site.element].map((part) => element("td", {}, part));
    this.after = [
      element("td.said", {}, this.#findings, this.#remark.element),
      element("td.end", {}, element("div", {}, this.#confirm, this.#state, this.#more)),
    ];
  }

  /**
   * @param {Row} row
   * @param {string} caseId
   * @param {[string, string][]} columns Names and headings.
   */
  update(row, caseId, columns) {
    this.#row = row;
    const { own, place, file } = row;
    this.element.ariaLabel = place;
    this.element.className = row.role;
    this.#drawPicture(caseId);
    this.#site.update({ label: "Site", own: own.site, hint: file ? `${place} · ${file}` : place });
    this.#remark.update({ label: "Remark", own: own.remark });
    const cells = keep(
      this.#values,
      columns,
      ([name]) => name,
      ([name]) => {
        const field = this.#field(name in row.choices ? "choice" : "number", name);
        return { field, cell: element(`td.${name}`, {}, field.element) };
      },
    );
    for (const [at, [name, label]] of columns.entries()) {
      const { field } = cells[at];
      const hint = name in row.model ? `Model: ${row.model[name]}` : "";
      const [proposed, choices] = [row.proposed[name], row.choices[name]];
      field.element.hidden = !row.asked.includes(name);
      field.update({ label, own: own[name], proposed, hint, choices });
    }
    arrange(this.#line, [...this.before, ...cells.map(({ cell }) => cell), ...this.after]);
    this.#below.colSpan = columns.length + FIXED_COLUMNS;
    this.#confirm.hidden = !confirming(row).length;
    this.#state.hidden = !this.#confirm.hidden;
    this.#state.textContent = stateOf(row);
    this.#drawFindings();
    this.#drawNotices();
    this.#drawOptions();
  }

  /**
   * @param {"text" | "number" | "choice"} kind
   * @param {string} name
   * @param {object} [properties]
   */
  #field(kind, name, properties) {
    const onChange = (/** @type {Value} */ value, /** @type {Value} */ before) =>
      this.#save(["enter", { row: this.#row.key, name, value, before }]);
    return new Field(kind, onChange, properties);
  }

  /**
   * @param {string} name
   * @param {Value} value
   * @returns {Edit}
   */
  #entering(name, value) {
    return ["enter", { row: this.#row.key, name, value, before: this.#row.own[name] ?? null }];
  }

  /** @param {string} caseId */
  #drawPicture(caseId) {
    const { key, thumbnail, size, box, place, file } = this.#row;
    const title = `Open ${place}${file && ` (${file})`}`;
    const href = `?${new URLSearchParams({ case: caseId, item: key[0] })}`;
    Object.assign(this.#picture, { href, title, ariaLabel: title });
    redraw(this.#picture, [thumbnail, size, box], () => {
      if (!thumbnail || !size) return [];
      const frame = element(
        "span",
        {},
        element("img", { src: thumbnail, alt: "", loading: "lazy" }),
      );
      frame.style.setProperty("--shape", size[0] / size[1]);
      if (box) {
        const [left, top, width, height] = box.map((um, at) => `${(100 * um) / size[at % 2]}%`);
        Object.assign(frame.appendChild(element("i")).style, { left, top, width, height });
      }
      return [frame];
    });
  }

  #drawFindings() {
    const { findings, own } = this.#row;
    const present = findings.filter((name) => own[name] === "Present");
    redraw(this.#findings, [findings, present], () => {
      if (!findings.length) return [];
      const others = findings.filter((name) => !present.includes(name));
      const options = [new Option("Add a finding…", ""), ...others.map((one) => new Option(one))];
      const list = element("select", { ariaLabel: "Add a finding" }, ...options);
      list.onchange = () => list.value && this.#save(this.#entering(list.value, "Present"));
      const chips = present.map((name) => {
        const chip = button(`${name} ×`, () => this.#save(this.#entering(name, null)));
        return Object.assign(chip, { ariaLabel: `Remove ${name}`, title: "Remove" });
      });
      return [...chips, list];
    });
  }

  #drawNotices() {
    const { problems, notes, questions } = this.#row;
    redraw(this.#notices, [problems, notes, questions], () => [
      ...problems.map((text) => element("p.problem", { role: "alert" }, text)),
      ...notes.map((text) => element("p.hint", {}, text)),
      ...questions.map(([text, answers]) =>
        element("p.problem", {}, element("span", {}, text), ...this.#buttons(answers)),
      ),
    ]);
  }

  /** @param {Button[]} buttons */
  #buttons(buttons) {
    return buttons.map(([label, name, details]) =>
      button(label, () => this.#save([name, { row: this.#row.key, ...details }])),
    );
  }

  #drawOptions() {
    const { role, regroupings } = this.#row;
    redraw(this.#options, [role, regroupings], () => {
      const roles = ROLES.map(([value, name]) => new Option(name, value, false, value === role));
      const list = element("select", { ariaLabel: "Its part in the report" }, ...roles);
      list.onchange = () => this.#save(this.#entering("role", list.value));
      const clear = () => {
        const entered = [...this.#values.keys()].filter((name) => name in this.#row.own);
        this.#save(...entered.map((name) => this.#entering(name, null)));
      };
      return [list, ...this.#buttons(regroupings), button("Clear my values", clear)];
    });
  }

  /** @param {boolean} isOpen */
  #unfold(isOpen) {
    this.#options.hidden = !isOpen;
    Object.assign(this.#more, { ariaLabel: "More", title: "More", ariaExpanded: `${isOpen}` });
  }
}

/** @param {Row} row */
function stateOf({ role, is_confirmed, problems }) {
  if (role === "omitted") return "Left out";
  return is_confirmed && !problems.length ? "✓ Yours" : "To do";
}
