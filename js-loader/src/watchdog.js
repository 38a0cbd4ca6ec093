// Decides how long a call is waited for, and when the binary is beyond waiting for.
//
// While the binary owes an answer it sends a pulse ten times a second, which says whether it has done any work (see
// bridge/pulse.go). So there are three ways to be late, and one limit would be wrong for two of them:
//
//   silent   no pulse               it is stopped or dead, so waiting is pointless: it is killed
//   blocked  pulses, but no work    a lock or a disk may let go in a moment, and a deadlock never will
//   total    work, but no answer    a large history takes its time, and a loop never ends
//
// Past the last two the request goes on without its answer. The call is still watched, and past the VITAL limits the
// binary is killed too. The clocks count ticks of a timer, so a host that is too busy to read the answer blames nobody.

const TICK_MS = 50;
/** A megabyte sent stops every `total` clock for this long. Sessions that resume together share the processor. */
const ALLOWANCE_MS_PER_MEGABYTE = 1000;
export const MEGABYTE = 1 << 20;

/** @typedef {{silent: number, blocked: number, total: number}} Patience The limits, in milliseconds. */

/** Going without the answer costs a little: the last edits are made again. The binary waits 3 s for a lock. */
export const USUAL = { silent: 1700, blocked: 4000, total: 15_000 };
/** Going without it could send a request many times larger. */
export const VITAL = { silent: 6000, blocked: 10_000, total: 60_000 };

/**
 * @typedef {object} Wait
 * @property {Patience} patience
 * @property {boolean} [slow] The call may take any time, as long as there is a pulse.
 * @property {() => void} [onOverdue] Is called at every tick past a limit.
 */

export class Watchdog {
  #onHang;
  /** @type {Set<Wait & {blocked: number, total: number}>} */
  #calls = new Set();
  #silent = 0;
  #allowance = 0;
  /** @type {NodeJS.Timeout | undefined} */
  #timer;

  /** @param {() => void} onHang */
  constructor(onHang) {
    this.#onHang = onHang;
  }

  /**
   * @param {Wait} wait
   * @param {number} bytes the size of the call
   * @returns {() => void} What to call when the call has ended.
   */
  watch(wait, bytes) {
    if (this.#calls.size === 0) this.#silent = this.#allowance = 0;
    this.#allowance += Math.floor(bytes / MEGABYTE) * ALLOWANCE_MS_PER_MEGABYTE;
    const call = { ...wait, blocked: 0, total: 0 };
    this.#calls.add(call);
    this.#timer ??= setInterval(() => this.#tick(), TICK_MS);
    return () => void this.#calls.delete(call);
  }

  /** The binary has sent something. */
  alive() {
    this.#silent = 0;
  }

  /** Its pulse says that it is working. */
  working() {
    for (const call of this.#calls) call.blocked = 0;
  }

  #tick() {
    if (this.#calls.size === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
      return;
    }
    this.#silent += TICK_MS;
    if ([...this.#calls].every(({ patience }) => this.#silent >= patience.silent)) return this.#onHang();

    const totalsStand = this.#allowance > 0;
    if (totalsStand) this.#allowance -= TICK_MS;
    for (const call of this.#calls) {
      if (call.slow) continue;
      call.blocked += TICK_MS;
      if (!totalsStand) call.total += TICK_MS;
      if (isPast(call, call.patience)) call.onOverdue?.();
      if (isPast(call, VITAL)) return this.#onHang();
    }
  }
}

/** @param {{blocked: number, total: number}} call @param {Patience} limits */
const isPast = (call, limits) => call.blocked >= limits.blocked || call.total >= limits.total;
