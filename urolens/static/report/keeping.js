// Redraw without rebuilding, since a control that is rebuilt loses its focus and a click under way.

/**
 * The parts for a list, each made once and then kept for as long as its key is.
 * @template Part
 * @template Data
 * @param {Map<string, Part>} parts
 * @param {Data[]} list
 * @param {(data: Data) => string} keyOf
 * @param {(data: Data) => Part} make
 */
export function keep(parts, list, keyOf, make) {
  const keys = new Set(list.map(keyOf));
  for (const key of parts.keys()) if (!keys.has(key)) parts.delete(key);
  return list.map((data) => {
    const part = parts.get(keyOf(data)) ?? make(data);
    parts.set(keyOf(data), part);
    return part;
  });
}

/**
 * As `replaceChildren`, but those that stay are never taken out.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * Build the children again only if what they show has changed.
 * @param {HTMLElement} parent
 * @param {unknown} shown
 * @param {() => Node[]} build
 */
export function redraw(parent, shown, build) {
  const state = JSON.stringify(shown);
  if (drawn.get(parent) !== state) parent.replaceChildren(...build());
  drawn.set(parent, state);
}

/** @type {WeakMap<HTMLElement, string>} */
const drawn = new WeakMap();
