// Fails on a call with too few arguments. In JavaScript, tsc takes every parameter that has no
// JSDoc type as optional, so this has it read the same modules as TypeScript, for that error alone.

import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const modules = fileURLToPath(new URL("../../workbench/widgets/static", import.meta.url));
const copies = mkdtempSync(join(tmpdir(), "workbench-widgets-"));
try {
  for (const name of readdirSync(modules, { recursive: true }).filter((name) => name.endsWith(".js"))) {
    cpSync(join(modules, name), join(copies, name.replace(/js$/, "ts")));
  }
  writeFileSync(join(copies, "tsconfig.json"), JSON.stringify({ compilerOptions: { noEmit: true, strict: false } }));
  const { stdout, error } = spawnSync("tsc", ["--pretty", "false"], { cwd: copies, encoding: "utf8" });
  if (error) throw error;
  for (const [, name, rest] of stdout.matchAll(/^(.+)\.ts(\(.+ error TS255[45]: .+)$/gm)) {
    console.error(`${name}.js${rest} Pass the argument, or give the parameter a default.`);
    process.exitCode = 1;
  }
} finally {
  rmSync(copies, { recursive: true });
}
