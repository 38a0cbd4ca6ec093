import assert from "node:assert/strict";
import { test } from "node:test";
import { Appendix } from "../src/v1/appendix.js";

/** @param {string} description */
const toolOf = (description) => ({ description, execute() {} });

function cutting() {
  const appendix = new Appendix();
  appendix.cut();
  return appendix;
}

test("nothing is touched until the binary asks, nor for another tool", () => {
  new Appendix().expect("skill", { description: "Load." });
  cutting().expect("read", { description: "Read." });
  assert.equal("skill" in {}, false);
});

test("the appended catalog is cut for each request, and the prototype is left as it was", () => {
  const [first, second] = [cutting(), cutting()];
  const output = { description: "Load." };
  first.expect("skill", output);
  second.expect("skill", { description: "Fetch." });
  output.description = "Load.\nA later plugin's line.";

  const [tools, others] = [Object({}), Object({})];
  others.skill = toolOf("Fetch.\n- b");
  tools.skill = toolOf(`${output.description}\n- a`);
  assert.equal(Object.entries(tools)[0][1].description, output.description);
  assert.deepEqual([others.skill.description, first.cut(), second.cut()], ["Fetch.", "\n- a", "\n- b"]);
  assert.equal("skill" in {}, false);
});

test("a plugin's tool that replaces the host's is cut too", () => {
  const appendix = cutting();
  appendix.expect("skill", { description: "Native." });
  appendix.expect("skill", { description: "Polyfill." });
  const tools = Object({});
  tools.skill = toolOf("Native.\n- a");
  tools.skill = toolOf("Polyfill.\n- a");
  assert.equal(tools.skill.description, "Polyfill.");
  assert.equal("skill" in {}, false);
});

test("other objects get a plain property meanwhile, and the wait ends by itself", (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  cutting().expect("skill", { description: "Load." });
  const permissions = Object({});
  assert.equal(permissions.skill, undefined);
  permissions.skill = "deny";
  assert.deepEqual(Object.getOwnPropertyDescriptors(permissions), Object.getOwnPropertyDescriptors({ skill: "deny" }));
  t.mock.timers.runAll();
  assert.equal("skill" in {}, false);
});
