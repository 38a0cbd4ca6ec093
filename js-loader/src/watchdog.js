// Keeps the calls that await an answer, and decides how long each is waited for.
//
// A late answer does not show whether the binary is dead or busy. So while it owes one, it sends a pulse ten times a
// second, which says whether it is getting on (see bridge/pulse.go). A call has a clock for each way to be late:
//
//   stalled   since the binary last got on   it is stopped, dead or deadlocked
//   total     since the call was made        a large history takes its time, and a loop never ends
//
// Past its patience a call is overdue, and its caller goes on without the answer. Past the VITAL limits the binary has
// hung. The clocks count ticks of a timer, so a host that is too busy to read the answer blames nobody.

const TICK_MS = 50;
/** A megabyte sent sets every `total` clock back by this much. Sessions that resume together share the processor. */
const ALLOWANCE_MS_PER_MEGABYTE = 1000;
export const MEGABYTE = 1 << 20;

/** The binary is not there to answer, as opposed to answering with an error. The message completes "Tare's binary …". */
export class Down extends Error {}
/** It is there, and has not answered in time. */
export class Hung extends Down {}

/** @typedef {{stalled: number, total: number}} Clocks In milliseconds. */

/** Going without the answer costs a little: the last edits are made again. */
export const USUAL = { stalled: 1700, total: 15_000 };
/** Going without it could send a request many times larger. */
export const VITAL = { stalled: 6000, total: 60_000 };
/** An earlier call has hung, and this one is likely to. */
export const PROBATION = { stalled: 100, total: 100 };

/**
 * @typedef {object} Call
 * @property {Clocks} patience
 * @property {boolean} [slow] It may take any time while there is a pulse, and without one the binary has hung.
 * @property {(reply: any) => void} onReply Is called however late the reply comes.
 * @property {(error: Error) => void} reject
 */

export class Watchdog {
  /** By id. @type {Map<number, Call & Clocks & {overdue?: true}>} */
  #calls = new Map();
  #onHang;
  /** @type {NodeJS.Timeout | undefined} */
  #timer;

  /** @param {(cause: Hung) => void} onHang */
  constructor(onHang) {
    this.#onHang = onHang;
  }

  /** The binary still owes an answer that nobody waits for. */
  get isBehind() {
    return [...this.#calls.values()].some((call) => call.overdue);
  }

  /** @param {number} id @param {Call} call @param {number} bytes the size of the call */
  watch(id, call, bytes) {
    if (this.#calls.size === 0) this.#timer = setInterval(() => this.#tick(), TICK_MS);
    // It waits behind the earlier calls, so what is left of their allowance is its own too.
    let total = 0;
    for (const earlier of this.#calls.values()) total = Math.min(total, earlier.total);
    this.#calls.set(id, { ...call, stalled: 0, total });
    for (const each of this.#calls.values()) each.total -= Math.floor(bytes / MEGABYTE) * ALLOWANCE_MS_PER_MEGABYTE;
  }

  /** Stops watching a call, and returns it. @param {number} id */
  take(id) {
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    if (this.#calls.size === 0) clearInterval(this.#timer);
    return call;
  }

  /** @param {Down} cause */
  rejectAll(cause) {
    for (const id of this.#calls.keys()) this.take(id)?.reject(cause);
  }

  /** The binary has shown that it lives. @param {boolean} getsOn */
  heard(getsOn) {
    for (const call of this.#calls.values()) if (getsOn || call.slow) call.stalled = 0;
  }

  #tick() {
    for (const call of this.#calls.values()) {
      call.stalled += TICK_MS;
      call.total += TICK_MS;
      if (!isPast(call, call.patience)) continue;
      const cause = new Hung("stopped answering");
      call.overdue = true;
      call.reject(cause);
      if (call.slow || isPast(call, VITAL)) this.#onHang(cause);
    }
  }
}

/** @param {Call & Clocks} call @param {Clocks} limits */
const isPast = (call, limits) => call.stalled >= limits.stalled || (!call.slow && call.total >= limits.total);
