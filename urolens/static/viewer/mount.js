// The bridge from Streamlit, which calls `mount` again whenever a component's data change.

import { element, flash, isTyping } from "./dom.js";
import { Outbox } from "./outbox.js";

const mounted = new WeakMap();
const staticUrl = (path) => new URL(`../${path}`, import.meta.url).href;
let library;

export async function mount({ parentElement: host, data, setTriggerValue }) {
  if (!mounted.has(host)) mounted.set(host, build(host, data.module));
  const instance = await mounted.get(host);
  instance.send = setTriggerValue;
  instance.outbox.confirm(data.done);
  instance.component.update(data.content);
  if (data.notice?.text) flash(instance.component.element, data.notice);
  // Streamlit also cleans up after a call that a newer one overtook, with the host still in use.
  return () => host.isConnected || instance.lifetime.abort();
}

async function build(host, module) {
  library ??= load(document.head, "script", {
    src: staticUrl("openseadragon/openseadragon.min.js"),
  });
  const [{ default: Component }] = await Promise.all([import(staticUrl(`${module}.js`)), library]);
  await Promise.all(
    Component.styles.map((path) =>
      load(host, "link", { rel: "stylesheet", href: staticUrl(path) }),
    ),
  );
  const instance = { lifetime: new AbortController() };
  const { signal } = instance.lifetime;
  instance.outbox = new Outbox((actions) => instance.send("actions", actions), signal);
  const { send, isPending } = instance.outbox;
  instance.component = new Component({ send, isPending, signal });
  // Streamlit cannot see into the shadow root, and would take typed letters for its shortcuts.
  host.addEventListener("keydown", (event) => isTyping(event) && event.stopPropagation());
  host.append(instance.component.element);
  return instance;
}

function load(parent, tag, attributes) {
  return new Promise((onload, reject) => {
    const onerror = () => reject(new Error("The viewer could not be loaded. Reload the page."));
    parent.append(element(tag, { ...attributes, onload, onerror }));
  });
}
