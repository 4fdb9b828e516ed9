const MARKUP = `
  <label class="ul-button ul-primary"><span></span><input type="file"></label>
  <progress max="1" hidden></progress>
  <p role="status" class="ul-small"></p>
  <p role="alert"></p>`;

/** The browser reads the file from disk as it sends, so its size does not matter. */
function send(importer, file) {
  const { data, setTriggerValue } = importer.component;
  const [input, progress] = ["input", "progress"].map((name) => importer.querySelector(name));
  const say = (role, words) => (importer.querySelector(`[role=${role}]`).textContent = words);
  const request = new XMLHttpRequest();
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) => (progress.value = loaded / total);
  request.upload.onload = () => say("status", "Checking and storing…");
  request.onload = () => {
    if (request.status === 200) setTriggerValue("stored", request.response);
    else say("alert", request.response?.error ?? `The import failed (${request.status}).`);
  };
  request.onerror = () =>
    say("alert", "The upload broke off. Check that UroLens is running and its disk has room.");
  request.onloadend = () => {
    Object.assign(input, { disabled: false, value: "" });
    progress.hidden = true;
    say("status", "");
  };
  say("alert", "");
  input.disabled = true;
  Object.assign(progress, { hidden: false, value: 0 });
  request.open("POST", data.url);
  request.send(file);
}

export default function (component) {
  const { parentElement, data } = component;
  let importer = parentElement.querySelector(".ul-drop-zone");
  if (!importer) {
    importer = Object.assign(document.createElement("div"), { className: "ul-drop-zone" });
    importer.innerHTML = MARKUP;
    const input = importer.querySelector("input");
    importer.querySelector("span").textContent = data.label;
    input.accept = data.suffix;
    input.onchange = () => input.files.length && send(importer, input.files[0]);
    parentElement.appendChild(importer);
  }
  importer.component = component;
}
