// OpenSeadragon, set up for our tiles, with its navigator in a card of the image's shape.

import { element } from "./dom.js";

const NAVIGATOR_PX = 132;
const THINNEST_NAVIGATOR = 0.3;
const OPTIONS = {
  drawer: "canvas", // Browsers allow few WebGL contexts, and a meeting keeps several stages open.
  showNavigationControl: false,
  keyboardNavEnabled: false,
  gestureSettingsMouse: { clickToZoom: false },
  animationTime: 0.45,
  zoomPerScroll: 1.4,
  maxZoomPixelRatio: 8,
  minZoomImageRatio: 0.7,
  maxTilesPerFrame: 12,
  maxImageCacheCount: 400,
  imageLoaderLimit: 5, // One of the browser's six connections stays free for overlays.
  timeout: 120_000, // The overview of a huge slide with no pyramid is slow the first time.
  tileRetryMax: 3,
  showNavigator: true,
  navigatorAutoFade: false,
  navigatorDisplayRegionColor: "#0F6C7A",
};

export function openDeepZoom(parent, image) {
  const [tissue, navigatorElement] = [element("div.tissue"), element("div")];
  const overview = element("div.overview", {}, navigatorElement);
  const longest = Math.max(...image.size_px);
  [overview.style.width, overview.style.height] = image.size_px.map(
    (side) => `${Math.max(side / longest, THINNEST_NAVIGATOR) * NAVIGATOR_PX}px`,
  );
  parent.append(tissue, overview);
  const tileSources = tileSource(image);
  const viewer = OpenSeadragon({ ...OPTIONS, element: tissue, navigatorElement, tileSources });
  explainMissingTiles(viewer, parent);
  return viewer;
}

/** A tile that did not come looks like glass or blur, so the stage says that it is neither. */
function explainMissingTiles(viewer, parent) {
  const note = parent.appendChild(element("div.missing.card", { hidden: true, role: "alert" }));
  viewer.addHandler("tile-loaded", () => (note.hidden = true));
  viewer.addHandler("tile-load-failed", async ({ tile }) => {
    if (!note.hidden) return;
    Object.assign(note, { hidden: false, textContent: "Part of the image could not be loaded." });
    const cause = await fetch(tile.getUrl())
      .then(async (response) => (await response.json()).error)
      .catch(() => "Check that UroLens is running.");
    note.append(` ${cause}`);
  });
}

function tileSource({ size_px: [width, height], tile_px, tiles_url }) {
  const maxLevel = Math.ceil(Math.log2(Math.max(width, height)));
  return {
    width,
    height,
    tileSize: tile_px,
    minLevel: Math.min(Math.log2(tile_px), maxLevel),
    maxLevel,
    getTileUrl: (level, column, row) => `${tiles_url}/${level}/${column}_${row}.jpg`,
  };
}
