// Notes or a conclusion on a page.

import { element } from "../viewer/dom.js";
import { savedText } from "./saved-text.js";

export default class TextBox {
  static styles = ["text/text.css"];
  element = element("div");

  /** @param {{ url: string, text: string, label: string }} content */
  update({ url, text, label }) {
    const box = savedText(url, text, label);
    if (box.element.parentElement !== this.element) this.element.replaceChildren(box.element);
  }
}
