// The markup comes from heat_map.py, which escapes all text in it.
export default function ({ parentElement, data, setStateValue }) {
  const form = parentElement.querySelector("form") ?? build(parentElement, data);
  const shown = () => ({
    pattern: form.elements.pattern.value,
    opacity: form.elements.opacity.valueAsNumber,
    outlines: new FormData(form).getAll("outline"),
  });
  form.oninput = () => {
    const { pattern, opacity, outlines } = shown();
    form.style.setProperty("--opacity", opacity);
    form.style.setProperty("--greying", opacity * (data.greying[pattern] ?? 0));
    for (const cam of form.querySelectorAll(".ul-cam")) {
      cam.hidden = !pattern || ![pattern, "masked"].includes(cam.dataset.pattern);
    }
    for (const path of form.querySelectorAll("path[data-name]")) {
      path.setAttribute("display", outlines.includes(path.dataset.name) ? "inline" : "none");
    }
    // "Save view" and "Picture" wait until Python knows what is on screen.
    form.classList.toggle("ul-ahead", JSON.stringify(shown()) !== JSON.stringify(data.shown));
  };
  form.onchange = () => setStateValue("shown", shown());
  form.oninput();
}

function build(parent, { markup, shown }) {
  const form = Object.assign(document.createElement("form"), { className: "ul-heat-map" });
  form.innerHTML = markup;
  form.elements.pattern.value = shown.pattern;
  form.elements.opacity.value = shown.opacity;
  for (const box of form.querySelectorAll("[name=outline]")) {
    box.checked = shown.outlines.includes(box.value);
  }
  form.onclick = ({ target }) => {
    const reading = form.querySelector("output");
    if (!reading || !target.closest(".ul-picture")) return;
    form.querySelector(".ul-chosen")?.classList.remove("ul-chosen");
    const isGland = target.matches(".ul-gland");
    if (isGland) target.classList.add("ul-chosen");
    reading.value = isGland ? `This gland: ${target.textContent}` : "No gland was found here.";
  };
  return parent.appendChild(form);
}
