// The report on one organ: its result, its rows, and what they add up to.

import { button, element } from "../viewer/dom.js";
import { Field } from "./field.js";
import { arrange, keep, redraw } from "./keeping.js";
import { confirming, ReportRow } from "./row.js";

/** @import { Edit, Finding, Report, Save } from "./types.js" */

const NOT_IDENTIFIED = "Not identified";
const ANSWERS = ["Not assessed", NOT_IDENTIFIED];

export class Sheet {
  #report;
  #save;
  #overall;
  /** @type {Map<string, ReportRow>} */
  #rows = new Map();
  #result = element("div.result");
  #confirm = button("Confirm all", () => this.#save(...this.#report.rows.flatMap(confirming)));
  actions = element("div.actions", {}, this.#confirm);
  #header = element("header", {}, this.#result, this.actions);
  #headings = element("tr");
  #head = element("thead", {}, this.#headings);
  #table = element("table");
  #legend = element(
    "p.hint",
    {},
    "A value in [brackets] is proposed. It becomes yours when you confirm it or enter your own.",
  );
  #leftOut = element("p");
  #totals = element("dl");
  #remarks = element("p.hint");
  #findings = element("div.answers");
  #findingsTitle = element("h3", {}, "Findings");
  /** @type {Map<string, HTMLElement>} */
  #answers = new Map();
  #noneElse = button("None of the rest identified", null);

  /**
   * @param {Report} report
   * @param {Save} save
   */
  constructor(report, save) {
    this.#report = report;
    this.#save = save;
    const { case_id } = report;
    this.#overall = new Field("choice", (value, before) =>
      save(["give_overall_score", { case_id, value, before }]),
    );
    const totals = [element("h3", {}, "Totals"), this.#totals, this.#overall.element];
    this.totals = element("div", {}, ...totals, this.#remarks);
    this.element = element(
      "section",
      {},
      this.#header,
      element("div.rows", {}, this.#table),
      this.#leftOut,
      this.#legend,
      element("div.halves", {}, this.totals, this.#findings),
    );
  }

  /**
   * @param {Report} report
   * @param {Record<string, string>} headings
   */
  update(report, headings) {
    this.#report = report;
    const { specimen, headline, authorship, is_confirmed, model_headline, rows } = report;
    this.element.ariaLabel = specimen;
    this.#header.style.borderTopColor = report.colour;
    redraw(this.#result, [specimen, headline, authorship, model_headline], () => [
      element(
        "p",
        {},
        element("span.label", {}, specimen),
        element(`span.status.${is_confirmed ? "confirmed" : "draft"}`, {}, authorship),
      ),
      element("h2", {}, headline),
      element("p.hint", {}, model_headline && `The model’s opinion: ${model_headline}`),
    ]);
    this.#confirm.disabled = !rows.flatMap(confirming).length;
    this.#legend.hidden = this.#confirm.disabled;
    this.#drawRows(report.columns.map((name) => [name, headings[name]]));
    this.#leftOut.hidden = !report.rows_left_out;
    this.#leftOut.textContent = `${report.rows_left_out} more rows are in the totals and the text. Record your opinion on their own pages.`;
    this.#drawTotals();
    this.#drawFindings();
  }

  /** @param {[string, string][]} columns */
  #drawRows(columns) {
    const { rows, case_id } = this.#report;
    const last = rows[0]?.findings.length ? "Findings" : "Remark";
    const headings = ["", "Site", ...columns.map(([, heading]) => heading), last, ""];
    redraw(this.#headings, headings, () => headings.map((text) => element("th", {}, text)));
    const kept = keep(
      this.#rows,
      rows,
      ({ key }) => JSON.stringify(key),
      (row) => new ReportRow(row, this.#save),
    );
    for (const [at, row] of kept.entries()) row.update(rows[at], case_id, columns);
    arrange(this.#table, [this.#head, ...kept.map((row) => row.element)]);
  }

  #drawTotals() {
    const { totals, remarks, overall } = this.#report;
    this.totals.hidden = !Object.keys(totals).length;
    redraw(this.#totals, totals, () =>
      Object.entries(totals).flatMap(([label, text]) => [
        element("dt", {}, label),
        element("dd", {}, text),
      ]),
    );
    this.#remarks.textContent = remarks.join(" ");
    this.#overall.element.hidden = !overall;
    if (overall) {
      const { own, calculated, choices } = overall;
      const needs = "To be calculated, it needs each positive core’s score and tumour length.";
      const sum = own ? `The cores add up to ${calculated}` : "";
      const hint = calculated ? sum : needs;
      const empty = "Give another overall score…";
      this.#overall.update({ label: "Your overall score", own, choices, hint, empty });
    }
  }

  #drawFindings() {
    const { findings } = this.#report;
    const labels = keep(
      this.#answers,
      findings,
      ({ name }) => name,
      ({ name }) => element("label", {}, element("span", {}, name), element("select")),
    );
    for (const [at, finding] of findings.entries()) {
      const list = /** @type {HTMLSelectElement} */ (labels[at].lastElementChild);
      const { name, answer, is_present } = finding;
      const answers = is_present ? [answer] : [...new Set([answer, ...ANSWERS])].sort();
      redraw(list, answers, () => answers.map((text) => new Option(text)));
      Object.assign(list, { ariaLabel: name, title: answer, value: answer, disabled: is_present });
      list.onchange = () => this.#save(...answering(finding, list.value === NOT_IDENTIFIED));
    }
    const open = findings.filter((one) => !one.is_present && one.answer !== NOT_IDENTIFIED);
    this.#noneElse.disabled = !open.length;
    this.#noneElse.onclick = () => this.#save(...open.flatMap((one) => answering(one, true)));
    this.#findings.hidden = !findings.length;
    arrange(this.#findings, [this.#findingsTitle, ...labels, this.#noneElse]);
  }
}

/**
 * For the rows that are on screen, and no other that a second window has added.
 * @param {Finding} finding
 * @param {boolean} is_absent
 * @returns {Edit[]}
 */
function answering({ name, rows }, is_absent) {
  return rows.map((row) => ["answer_finding", { row, finding: name, is_absent }]);
}
