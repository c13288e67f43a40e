// Writes the events of one run of a JavaScript test runner, in the pytest plugin's format.
"use strict";
const { openSync, realpathSync, writeSync } = require("fs");
const path = require("path");
const { fileURLToPath } = require("url");

class Events {
  constructor(runner) {
    const name = `${runner}-${process.pid}-${Math.random().toString(36).slice(2)}.events`;
    this.root = realpathSync(process.env.MULLOVER_ROOT);
    this.descriptor = openSync(path.join(process.env.MULLOVER_IO, name), "a");
    this.copies = new Map();
    // The runners that these tests start are the tests' own business.
    process.env.MULLOVER_TESTING = "1";
    this.emit("begin", { runner });
  }

  emit(event, facts) {
    writeSync(this.descriptor, JSON.stringify({ event, ...facts }) + "\n");
  }

  // Return the id `file::suite > test`, or with no titles the file's.
  id(file, titles = []) {
    const full = file.startsWith("file:") ? fileURLToPath(file) : path.resolve(file);
    return path.relative(this.root, full) + (titles.length ? `::${titles.join(" > ")}` : "");
  }

  // Record a result. Two tests may share a title, so a second one gets a number.
  result(status, id, text = "") {
    const copy = (this.copies.get(id) || 0) + 1;
    this.copies.set(id, copy);
    this.emit(status, { test: copy > 1 ? `${id} #${copy}` : id, text });
  }
}

// Return an error's message and stack, without the frames of libraries and of Node.
function explain(error) {
  const { stack, message } = Object(error);
  const whole = typeof stack !== "string" ? String(message || error) : stack;
  const text = !message || whole.includes(message) ? whole : `${message}\n${whole}`;
  return text.replace(/\n +at .*(node:|node_modules\/|<anonymous>\)).*/g, "");
}

module.exports = { Events, explain };
