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
