#!/usr/bin/env node
import { run } from "../src/binary.js";

await run("export");
