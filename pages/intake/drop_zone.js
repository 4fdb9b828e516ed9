const MARKUP = `
  <p class="ul-prompt"></p>
  <div class="ul-choices">
    <label class="ul-button ul-primary">Choose files<input type="file" multiple></label>
    <label class="ul-button">Choose a folder<input type="file" webkitdirectory></label>
  </div>
  <div class="ul-sending">
    <progress max="1"></progress>
    <p role="status"></p>
    <button class="ul-button">Cancel</button>
  </div>
  <p class="ul-small"></p>
  <p role="alert"></p>`;

/** Every file under a dropped entry, as [name with its folders, file]. */
async function walk(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [[entry.fullPath.slice(1), file]];
  }
  const reader = entry.createReader();
  const found = [];
  for (;;) {
    // A folder is listed in runs of about a hundred, and ends with an empty one.
    const run = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!run.length) return found;
    found.push(...(await Promise.all(run.map(walk))).flat());
  }
}

async function dropped(transfer) {
  const files = [...transfer.items].filter((item) => item.kind === "file");
  const found = files.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry ? walk(entry) : [[item.getAsFile().name, item.getAsFile()]];
  });
  return (await Promise.all(found)).flat();
}

function megabytes(bytes) {
  return (bytes / 1e6).toLocaleString("en", { maximumFractionDigits: bytes < 1e7 ? 1 : 0 });
}

function complain(zone, message) {
  zone.querySelector("[role=alert]").textContent = message;
}

function send(zone, named) {
  if (zone.classList.contains("ul-busy")) return;
  if (!named.length) return complain(zone, "There is no file in what was dropped.");
  const { data, setTriggerValue } = zone.component;
  const files = named.map(([name, file]) => ({ name, size: file.size }));
  const manifest = JSON.stringify({ order: data.order, files });
  const show = (share, words) => {
    zone.querySelector("progress").value = share;
    zone.querySelector("[role=status]").textContent = words;
  };
  const request = new XMLHttpRequest();
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) =>
    show(loaded / total, `${megabytes(loaded)} of ${megabytes(total)} MB`);
  request.upload.onload = () => {
    show(1, "Storing…");
    zone.querySelector("button").disabled = true;
  };
  request.onload = () => {
    if (request.status === 200) setTriggerValue("stored", request.response);
    else complain(zone, request.response?.error ?? `The upload failed (${request.status}).`);
  };
  request.onerror = () =>
    complain(zone, "The upload broke off. Check that UroLens is running and its disk has room.");
  request.onloadend = () => zone.classList.remove("ul-busy");
  Object.assign(zone.querySelector("button"), { disabled: false, onclick: () => request.abort() });
  complain(zone, "");
  show(0, "Starting…");
  zone.classList.add("ul-busy");
  request.open("POST", data.url);
  // A Blob only refers to its files: the browser reads them from disk as it sends.
  request.send(new Blob([manifest, "\n", ...named.map(([, file]) => file)]));
}

function create(parent) {
  const zone = Object.assign(document.createElement("div"), { className: "ul-drop-zone" });
  zone.innerHTML = MARKUP;
  for (const input of zone.querySelectorAll("input")) {
    input.onchange = () => {
      send(zone, [...input.files].map((file) => [file.webkitRelativePath || file.name, file]));
      input.value = "";
    };
  }
  return parent.appendChild(zone);
}

export default function (component) {
  const { parentElement, data } = component;
  const zone = parentElement.querySelector(".ul-drop-zone") ?? create(parentElement);
  zone.component = component;
  zone.querySelector(".ul-prompt").textContent = data.prompt;
  zone.querySelector(".ul-small").textContent = data.hint;

  // The whole window takes the drop: after a near miss the browser would leave for the file.
  window.ondragover = (event) => {
    event.preventDefault();
    zone.classList.add("ul-hovered");
  };
  window.ondragleave = () => zone.classList.remove("ul-hovered");
  window.ondrop = (event) => {
    event.preventDefault();
    zone.classList.remove("ul-hovered");
    dropped(event.dataTransfer).then(
      (named) => send(zone, named),
      () => complain(zone, "One of the dropped files or folders cannot be read."),
    );
  };
  return () => {
    window.ondragover = window.ondragleave = window.ondrop = null;
  };
}
