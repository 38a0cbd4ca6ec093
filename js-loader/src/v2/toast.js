/** @param {import("./services.js").Context} _ctx */
export const createToaster = async (_ctx) => async (/** @type {import("../protocol.js").Toast} */ _toast) => {};
