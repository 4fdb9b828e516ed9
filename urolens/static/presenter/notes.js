// The words beside a view. Each pane names its own case, so two side by side cannot be confused.

import { element } from "../viewer/dom.js";

const SCALES = [1, 0.93, 0.86, 0.79, 0.72];

export class Notes {
  element = element("div.notes");

  constructor() {
    new ResizeObserver(() => this.#fit()).observe(this.element);
  }

  show(step, revealed) {
    const caption = revealed || !step.suggested ? step.caption : "";
    const repeatsOpinion =
      step.suggested && step.opinion && caption.includes(step.opinion.headline);
    const parts = [
      element("header", {}, text("h1", step.case.alias), text("p.title", step.title)),
      ...(step.viewIndex === 0 ? step.case[revealed ? "results" : "own_results"] : []).map(
        ({ label, words }) => verdict(label, words, "case"),
      ),
      !repeatsOpinion && text("p.caption", caption),
      ownNotes(step),
      ...(step.image ? modelNotes(step, revealed) : []),
      revealed && step.opens_item && text("p.provenance.muted", step.provenance),
      ...(revealed && step.viewIndex === 0 ? step.case.other_conclusions : []).map(
        ({ occasion, text }) => verdict(`Concluded at another time: ${occasion}`, text, "conclusion"),
      ),
      step.case.shown_conclusion && verdict("Conclusion", step.case.shown_conclusion, "conclusion"),
    ];
    this.element.replaceChildren(...parts.filter(Boolean));
    this.#fit();
  }

  /** The largest type in which all fits. What does not fit in the smallest can be scrolled. */
  #fit() {
    for (const scale of SCALES) {
      this.element.style.setProperty("--scale", scale);
      if (this.element.scrollHeight <= this.element.clientHeight) break;
    }
  }
}

function ownNotes({ own_opinion, findings, opens_item }) {
  const found = opens_item ? findings : {};
  if (!own_opinion && !Object.keys(found).length) return null;
  const notes = verdict("Pathologist", own_opinion);
  notes.append(listed(found));
  return notes;
}

function modelNotes({ opinion, opens_item }, revealed) {
  if (!revealed) return [verdict("Model", "Opinion held back", "waiting")];
  if (!opinion) return [verdict("Model", "Not yet analysed", "waiting")];
  const main = verdict(opinion.source, opinion.headline, "model");
  main.style.borderLeftColor = opinion.colour;
  if (opinion.doubt) main.append(text("p.doubt", opinion.doubt));
  if (!opens_item) return [main]; // The figures are read out once; after that the tissue speaks.
  main.append(...opinion.reasons.map((reason) => text("p.reason", reason)), listed(opinion.facts));
  return [main, text("p.basis", opinion.learned_from)];
}

function listed(facts) {
  const line = ([name, value]) => element("p", {}, text("span.muted", `${name}: `), value);
  return element("div.facts", {}, ...Object.entries(facts).map(line));
}

function verdict(label, words, kind = "own") {
  return element(`div.verdict.${kind}`, {}, text("p.label", label), text("p.words", words));
}

function text(selector, words) {
  return words && element(selector, { dir: "auto" }, words);
}
