// What the user has done and the server has not yet confirmed.
//
// Streamlit keeps only the last of several quick messages, and drops one that another widget
// overtakes. So each message repeats all that is unconfirmed, and the server skips what it has done.

const FIRST_RETRY_MS = 3000;
const LAST_RETRY_MS = 30_000;

/** @typedef {{ id: number, name: string, details: object }} Action */

/** Ids rise across components, since one may be built anew while the server remembers the last. */
let lastId = 0;

export class Outbox {
  /** @type {Action[]} */
  #actions = [];
  #deliver;
  #retry = 0;

  /**
   * @param {(actions: Action[]) => void} deliver
   * @param {AbortSignal} signal
   */
  constructor(deliver, signal) {
    this.#deliver = deliver;
    signal.addEventListener("abort", () => clearTimeout(this.#retry));
  }

  /**
   * @param {string} name
   * @param {object} details
   */
  send = (name, details = {}) => {
    lastId = Math.max(lastId + 1, Date.now());
    this.#actions.push({ id: lastId, name, details });
    this.#flush(FIRST_RETRY_MS);
  };

  /** @param {string[]} names */
  isPending = (...names) => this.#actions.some(({ name }) => names.includes(name));

  /** @param {number} id The last that the server has done. */
  confirm(id) {
    this.#actions = this.#actions.filter((action) => action.id > id);
  }

  /** @param {number} retryMs */
  #flush(retryMs) {
    clearTimeout(this.#retry);
    if (!this.#actions.length) return;
    this.#deliver(this.#actions);
    this.#retry = setTimeout(() => this.#flush(Math.min(2 * retryMs, LAST_RETRY_MS)), retryMs);
  }
}
