// The markup comes from heat_map.py, which escapes all text in it.
export default function ({ parentElement, data, setStateValue }) {
  if (parentElement.querySelector("form")) return;
  const form = Object.assign(document.createElement("form"), { className: "ul-heat-map" });
  form.innerHTML = data.markup;
  parentElement.append(form);

  const shown = () => ({
    pattern: form.elements.pattern.value,
    opacity: form.elements.opacity.valueAsNumber,
  });
  form.oninput = () => {
    const { pattern, opacity } = shown();
    form.style.setProperty("--opacity", opacity);
    for (const cam of form.querySelectorAll(".ul-cam")) cam.hidden = cam.dataset.pattern !== pattern;
    const paths = form.querySelectorAll("path");
    form.querySelectorAll("[name=outline]").forEach((box, index) => {
      paths[index].setAttribute("display", box.checked ? "inline" : "none");
    });
  };
  // Python hears of a change only so that "Save this view" saves what is on screen.
  form.onchange = () => setStateValue("shown", shown());
}
