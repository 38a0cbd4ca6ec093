/** @param {string} _directory */
export async function findBinary(_directory) {
  if (!process.env.TARE_BINARY) throw new Error("TARE_BINARY is not set.");
  return process.env.TARE_BINARY;
}
