// Lines that stay visible on any stain.

export const INK = "#14232B";

export function trace(context, stage, points) {
  for (const [index, point] of points.entries()) {
    context[index ? "lineTo" : "moveTo"](...stage.toScreen(point));
  }
}

export function dots(context, stage, points, radiusPx) {
  for (const [x, y] of points.map((point) => stage.toScreen(point))) {
    context.moveTo(x + radiusPx, y);
    context.arc(x, y, radiusPx, 0, 2 * Math.PI);
  }
}

/** Stroke the current path over a wider line of `halo`. */
export function outline(context, colour, { widthPx = 2, halo = "white", dashes = [] } = {}) {
  Object.assign(context, { lineJoin: "round", strokeStyle: halo, lineWidth: widthPx + 2 });
  context.setLineDash([]);
  context.stroke();
  Object.assign(context, { strokeStyle: colour, lineWidth: widthPx });
  context.setLineDash(dashes);
  context.stroke();
}

export function screenBox(stage, [x, y, width, height]) {
  return [...stage.toScreen([x, y]), width * stage.pxPerUm, height * stage.pxPerUm];
}

export const distance = (from, to) => Math.hypot(to[0] - from[0], to[1] - from[1]);
