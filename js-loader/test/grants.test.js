// Who is granted recall on OpenCode 1. integration/prune shows that the hosts obey the grants.
import assert from "node:assert/strict";
import test from "node:test";
import { Grants } from "../src/v1/grants.js";

const GRANT = "recall *";

function configured(config) {
  const grants = new Grants();
  grants.configure(config, ["recall"]);
  return grants;
}

test("only a wildcard that is all that denies the tool is overruled", () => {
  for (const [everyones, own, isGranted] of [
    [{}, { "*": "deny", read: "allow" }, true],
    [{}, { "*": { "*": "deny" } }, true],
    [{ recall: "allow" }, { "*": "deny" }, true],
    [{ "c++": "deny", "(": "deny" }, { "*": "deny" }, true],
    [{}, { "*": "ask" }, false],
    [{}, { "*": "deny", recall: "allow" }, false],
    [{}, { recall: "deny", "*": "deny" }, false],
    [{}, { "*": "deny", "re?all": "deny" }, false],
    [{ "rec*": "deny" }, { "*": "deny" }, false],
  ]) {
    const config = { permission: everyones, agent: { mine: { permission: own } } };
    configured(config);
    const rules = Object.keys(config.agent.mine.permission);
    assert.deepEqual(rules, [...Object.keys(own), ...(isGranted ? [GRANT] : [])], JSON.stringify([everyones, own]));
  }
});

test("the objects that the host shares between projects stay as they were", () => {
  const shared = { permission: { "*": "deny" }, agent: { mine: { permission: { "*": "deny" } } } };
  const [before, config] = [structuredClone(shared), { ...shared }];
  configured(config);
  assert.ok(GRANT in config.permission && GRANT in config.agent.mine.permission);
  assert.deepEqual(shared, before);
});

test("a later plugin that denies the tool by name takes the grant back", () => {
  const config = { agent: { mine: { permission: { "*": "deny" } } } };
  configured(config);
  assert.ok(GRANT in config.agent.mine.permission);
  config.permission = { ...config.permission, recall: "deny" };
  assert.deepEqual(config.agent.mine.permission, { "*": "deny" });
});

test("a message that denies every tool is stored as written, and only a pruned session's rules gain the grant", () => {
  for (const isPruned of [true, false]) {
    const rules = { "*": false };
    const message = { agent: "build", tools: rules };
    configured({}).follow(message, [], () => isPruned);
    assert.deepEqual([message.tools, GRANT in rules], [{ "*": false }, isPruned]);
  }
});
