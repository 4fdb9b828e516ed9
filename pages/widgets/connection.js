// Say what a lost connection means here. Streamlit's own dialog asks about the internet, and
// blocks a page that can still be read, or whose unsaved notes could still be copied.

const PATIENCE_MS = 2000; // A reconnection after sleep is quicker.
const CHECK_MS = 250;
const STATE = "data-test-connection-state";

/** @param {{ data: string }} component */
export default function ({ data: message }) {
  if (document.querySelector(".ul-connection")) return;
  const notice = Object.assign(document.createElement("div"), {
    className: "ul-connection",
    popover: "manual", // So it also shows over a presentation that fills the screen.
    role: "alert",
    textContent: message,
  });
  document.body.append(notice);
  let connectedAt = performance.now();
  setInterval(() => {
    if (document.querySelector(`[${STATE}=CONNECTED]`)) connectedAt = performance.now();
    notice.togglePopover(performance.now() - connectedAt > PATIENCE_MS);
  }, CHECK_MS);
  new MutationObserver(dismissStreamlitsDialog).observe(document.body, { childList: true });
}

function dismissStreamlitsDialog() {
  for (const dialog of document.querySelectorAll("[role=dialog]")) {
    if (dialog.textContent?.startsWith("Connection error")) dialog.querySelector("button")?.click();
  }
}
