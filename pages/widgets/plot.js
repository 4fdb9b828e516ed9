function loadPlotly(url) {
  window.urolensPlotly ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: url, onerror: reject });
    script.onload = () => resolve(window.Plotly);
    document.head.append(script);
  });
  return window.urolensPlotly;
}

async function draw(plot, { data, setTriggerValue }) {
  const Plotly = await loadPlotly(data.library);
  if (!plot.isConnected) return;
  const figure = JSON.parse(data.figure);
  figure.layout.font = { family: getComputedStyle(plot).fontFamily, size: 13, color: "#17303A" };
  await Plotly.react(plot, figure.data, figure.layout, data.config);
  plot.removeAllListeners("plotly_click");
  plot.on("plotly_click", ({ points }) => setTriggerValue("clicked", points[0].customdata));
}

// Streamlit calls this again whenever the figure changes.
export default function (component) {
  let plot = component.parentElement.querySelector(".ul-plot");
  if (!plot) {
    plot = Object.assign(document.createElement("div"), { className: "ul-plot" });
    component.parentElement.append(plot);
  }
  draw(plot, component);
  return () => window.Plotly?.purge(plot);
}
