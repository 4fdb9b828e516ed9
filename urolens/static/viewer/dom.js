// Building blocks. Strings become text nodes, so nothing that a user typed is parsed as HTML.

import { icon } from "./icons.js";

const FLASH_MS = { done: 2500, problem: 9000 };
const TAKES_KEYS =
  "input:not([type=range], [type=checkbox], [type=radio]), textarea, dialog, [role=dialog]";

/** `selector` is a tag with any classes, such as "div.legend". */
export function element(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes);
  made.append(...children.filter(Boolean));
  return made;
}

/** With an icon, the label is shown only if `labelled`; it is always there for screen readers. */
export function button(label, onclick, { icon: name, key, labelled = !name } = {}) {
  const title = key ? `${label} (${key})` : label;
  const properties = { type: "button", ariaLabel: label, title, onclick };
  return element("button", properties, name && icon(name), labelled && element("span", {}, label));
}

export function swatch(colour) {
  const made = element("span.swatch");
  made.style.background = colour;
  return made;
}

export function flash(parent, { text, kind }) {
  parent.querySelector(".flash")?.remove();
  const note = element(`div.flash.${kind}`, { role: kind === "done" ? "status" : "alert" }, text);
  parent.append(note);
  setTimeout(() => note.remove(), FLASH_MS[kind]);
}

export function toggleFullScreen(target) {
  return document.fullscreenElement ? document.exitFullscreen() : target.requestFullscreen();
}

/** Shortcuts by `event.key`, letters in lower case, or as "ctrl+z". None fires during typing. */
export function bindKeys(actions, signal) {
  const listener = (event) => {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const isCommand = event.ctrlKey || event.metaKey;
    const action = actions[isCommand ? `ctrl+${event.shiftKey ? "shift+" : ""}${key}` : key];
    if (!action || event.altKey || isTyping(event)) return;
    event.preventDefault();
    event.stopPropagation(); // Streamlit has shortcuts of its own.
    action();
  };
  window.addEventListener("keydown", listener, { signal, capture: true });
}

export function isTyping(event) {
  const [target] = event.composedPath();
  return target.isContentEditable || target.closest?.(TAKES_KEYS);
}

/** A list that gives the keyboard back once it has been used, so that shortcuts go on working. */
export function dropDown(label, onchange) {
  const list = element("select", { ariaLabel: label, title: label });
  list.onchange = () => {
    list.blur();
    onchange(list.selectedIndex);
  };
  return list;
}
