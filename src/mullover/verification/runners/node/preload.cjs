// Loaded into each Node process of the check. Adds a reporter if the process is jest or vitest.
"use strict";
const Module = require("module");
const path = require("path");

// Through the configuration, so that the project's reporters stay, whatever starts jest.
function hookJest() {
  const load = Module._load;
  Module._load = function (request) {
    const loaded = load.apply(this, arguments);
    if (request !== "jest-config" || !loaded.readConfigs) return loaded;
    const readConfigs = (...args) => {
      const configs = loaded.readConfigs(...args);
      return configs.then ? configs.then(withReporter) : withReporter(configs);
    };
    return Object.create(loaded, { readConfigs: { value: readConfigs, enumerable: true } });
  };
}

function withReporter(configs) {
  const given = configs.globalConfig;
  const ours = [path.join(__dirname, "jest.cjs"), {}];
  const reporters = [...(given.reporters || [["default", {}]]), ours];
  return { ...configs, globalConfig: Object.freeze({ ...given, reporters, bail: 0 }) };
}

function hookVitest(args) {
  if (["bench", "list", "init", "complete"].includes(args[0])) return args;
  const isBail = (arg, at) => /^--bail(=|$)/.test(arg) || args[at - 1] === "--bail";
  const kept = args.filter((arg, at) => !isBail(arg, at));
  const added = ["--bail=0", `--reporter=${path.join(__dirname, "vitest.mjs")}`];
  if (!kept.some((arg) => /^--reporter(=|$)/.test(arg))) added.push("--reporter=default");
  kept.splice(kept.includes("--") ? kept.indexOf("--") : kept.length, 0, ...added);
  return kept;
}

const { MULLOVER_IO, MULLOVER_ROOT, MULLOVER_TESTING, PYTEST_CURRENT_TEST } = process.env;
if (MULLOVER_IO && MULLOVER_ROOT && !MULLOVER_TESTING && !PYTEST_CURRENT_TEST) {
  if (/\/(\.bin\/vitest|vitest\/vitest\.mjs)$/.test(process.argv[1])) {
    process.argv.push(...hookVitest(process.argv.splice(2)));
  } else {
    hookJest();
  }
}
