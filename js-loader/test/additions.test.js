import assert from "node:assert/strict";
import { test } from "node:test";
import { Additions, hostsPart } from "../src/additions.js";
import { Mirror } from "../src/mirror.js";

const callOf = (output) => ({ id: "call_0", output });

function foreignIn(noted, output) {
  const additions = new Additions();
  additions.note("s", "call_0", noted);
  return additions.take("s", callOf(output));
}

test("text around a result or within it is found, and a rewritten or cut result has none", () => {
  assert.deepEqual(foreignIn("a\nb", "[One]\na\nb[Two]"), ["[One]\n", "[Two]"]);
  assert.deepEqual(foreignIn("<c>\na\n</c>", "<c>\na\n<rule/>\n</c>"), ["<rule/>\n"]);
  for (const output of ["a\nb\nc", "a\nb\nc\n", "A\nB\nC", "a\nc", "a\n[cut]", "a\n***\nc"]) {
    assert.equal(foreignIn("a\nb\nc", output), undefined, output);
  }
});

test("text before a result is found though the host has cut the result's end", () => {
  const long = "line\n".repeat(100);
  assert.deepEqual(foreignIn(long, `Use tabs.\n${long.slice(0, 300)}[cut]`), ["Use tabs.\n"]);
});

test("an earlier plugin's text is found around what Tare's own tool returned", () => {
  const additions = new Additions();
  additions.note("s", "call_0", "hits", { isOwn: true });
  additions.note("s", "call_0", "One. hits");
  assert.deepEqual(additions.take("s", callOf("One. hits Two.")), ["One. ", " Two."]);
});

test("a passage stays with its own call for a later binary, though the id is reused", async () => {
  const additions = new Additions();
  const mirror = new Mirror((call) => additions.take("s", call));
  let generation = 0;
  const sentToNewBinary = async (...outputs) => {
    let sent;
    const call = async (_, { messages }) => {
      sent = messages;
      return { edits: [], revision: 1 };
    };
    const messages = outputs.map((output, i) => ({ id: `m${i}`, calls: [callOf(output)] }));
    await mirror.edit({ generation: ++generation, call }, { kind: "main" }, messages);
    return sent.map(({ calls }) => calls[0].foreign);
  };
  additions.note("other", "call_0", "long");
  additions.note("s", "call_0", "long, ok");
  assert.deepEqual(await sentToNewBinary("long, ok?", "long, ok [Rule]"), [undefined, [" [Rule]"]]);
  additions.note("s", "call_0", "ok");
  assert.deepEqual(await sentToNewBinary("long, ok?", "long, ok [Rule]", "ok"), [undefined, [" [Rule]"], undefined]);
});

test("the host's copy tells its part from that of an earlier plugin", () => {
  const [trailer, end] = [/^\nExit \d/, "tail ".repeat(60)];
  assert.equal(hostsPart("[A]\nout\nExit 1\n[B]", "out", trailer), "out\nExit 1");
  assert.equal(hostsPart(`head ${end}[B]`, `...\n\n${end}`, trailer), `head ${end}`);
  for (const copy of [undefined, "", "unrelated"]) assert.equal(hostsPart("out [B]", copy, trailer), "out [B]");
});
