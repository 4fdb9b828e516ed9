const MARKUP = `
  <span>Notes</span><span class="ul-small" role="status"></span>
  <textarea aria-label="Notes" dir="auto" rows="4" spellcheck="false"></textarea>`;

/** Resolves to why the change was not saved, or to nothing. */
async function put(url, before, after) {
  const body = JSON.stringify({ before, after });
  const response = await fetch(url, { method: "PUT", body }).catch(() => null);
  if (response?.ok) return "";
  const answer = await response?.json().catch(() => null);
  return answer?.error ?? "UroLens does not answer.";
}

// The box is filled once, so that no rerun can wipe what is being typed.
export default function ({ parentElement, data }) {
  if (parentElement.querySelector("textarea")) return;
  const notes = Object.assign(document.createElement("div"), { className: "ul-notes" });
  notes.innerHTML = MARKUP;
  parentElement.append(notes);
  const box = notes.querySelector("textarea");
  const status = notes.querySelector("[role=status]");
  let saved = (box.value = data.notes);
  let saving = false;

  // One request at a time keeps them in order. The loop outlives a change of page.
  box.oninput = box.onchange = async () => {
    if (saving) return;
    saving = true;
    let problem = "";
    while (!problem && box.value !== saved) {
      const typed = box.value;
      problem = await put(data.url, saved, typed);
      if (!problem) saved = typed;
    }
    saving = false;
    status.textContent = problem ? `Not saved. ${problem}` : "Saved";
    status.classList.toggle("ul-problem", Boolean(problem));
  };
}
