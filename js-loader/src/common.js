// Small helpers that belong to no one job.

/** @param {string} text @param {import("./protocol.js").Splice} splice */
export const spliced = (text, { at, remove, insert }) => text.slice(0, at) + insert + text.slice(at + remove);

/** The hosts reject with errors, tagged objects and plain data. @param {unknown} error */
export const messageOf = (error) => String(Object(error).message || JSON.stringify(error));

/**
 * Waits for a promise, but resolves to undefined once the time is up.
 * @template T
 * @param {number} ms
 * @param {Promise<T> | undefined} promise
 * @returns {Promise<T | undefined>}
 */
export async function within(ms, promise) {
  /** @type {NodeJS.Timeout | undefined} */
  let timer;
  try {
    return await Promise.race([promise, new Promise((resolve) => (timer = setTimeout(resolve, ms)))]);
  } finally {
    clearTimeout(timer);
  }
}

/**
 * A bounded map, for what is kept of each session in a host that runs for weeks.
 * @template Key, Value
 * @extends {Map<Key, Value>}
 */
export class Recent extends Map {
  #limit;
  #onDrop;

  /** @param {number} limit @param {(value: Value) => unknown} [onDrop] */
  constructor(limit, onDrop) {
    super();
    this.#limit = limit;
    this.#onDrop = onDrop;
  }

  /** Past the limit, the entry that was set longest ago is dropped. @param {Key} key @param {Value} value */
  set(key, value) {
    this.delete(key);
    super.set(key, value);
    if (this.size > this.#limit) {
      const [[oldestKey, oldest]] = this;
      this.delete(oldestKey);
      this.#onDrop?.(oldest);
    }
    return this;
  }

  /** Returns a key's value, which is made if there is none, and makes it the newest. @param {Key} key @param {() => Value} make */
  use(key, make) {
    const value = this.get(key) ?? make();
    this.set(key, value);
    return value;
  }

  /** Removes a key's value, and returns it. @param {Key} key */
  take(key) {
    const value = this.get(key);
    this.delete(key);
    return value;
  }
}
