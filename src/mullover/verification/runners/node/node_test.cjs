// A reporter for `node --test`.
"use strict";
const { readFileSync } = require("fs");
const { resolve } = require("path");
const { Events, explain } = require("./events.cjs");

class Reporter {
  events = new Events("node");
  titles = [];
  printed = new Map();
  files = new Set();
  killed = new Set();
  unreported = new Set();

  on(type, data) {
    const file = this.events.id(data.file);
    if (type === "test:stderr") {
      this.printed.set(file, (this.printed.get(file) || "") + data.message);
    } else if (data.nesting === 0 && data.name && this.events.id(resolve(data.name)) === file) {
      this.onFile(type, data);
    } else {
      this.onTest(type, data);
    }
  }

  // Node stands a test in for each file, and reports it if the file fails or has no tests.
  onFile(type, { file: path, details }) {
    const { events } = this;
    const file = events.id(path);
    if (type === "test:dequeue") {
      this.files.add(file);
      events.emit("start", { test: file });
      events.emit("collected", { tests: [], files: declaresTests(path) ? [file] : [] });
    } else if (details?.error?.signal) {
      this.killed.add(file);
    } else if (type === "test:complete") {
      events.emit("loaded", { test: file });
    } else if (type === "test:fail" && details.error.failureType !== "subtestsFailed") {
      events.result("failed", file, explain(this.printed.get(file) || details.error));
    } else if (type === "test:pass") {
      // A file that declares tests and reports none has exited before they could run.
      events.result(declaresTests(path) ? "skipped" : "passed", file);
    }
  }

  onTest(type, { file, line, column, name, nesting, skip, todo, details }) {
    const place = [file, line, column, name].join();
    if (type === "test:dequeue") this.unreported.add(place);
    if (type === "test:start") this.titles.splice(nesting, Infinity, name);
    if (type !== "test:pass" && type !== "test:fail") return;
    this.unreported.delete(place);
    const id = this.events.id(file, [...this.titles.slice(0, nesting), name]);
    if (skip || todo) {
      this.events.result("skipped", id);
    } else if (type === "test:pass") {
      if (details.type !== "suite") this.events.result("passed", id);
    } else if (details.error.failureType !== "subtestsFailed") {
      this.events.result("failed", id, explain(details.error.cause || details.error));
    }
  }

  end() {
    for (const file of this.files) {
      if (!this.killed.has(file)) this.events.emit("loaded", { test: file });
    }
    if (!this.unreported.size) this.events.emit("end");
  }
}

function declaresTests(file) {
  const source = readFileSync(file.startsWith("file:") ? new URL(file) : file, "utf8");
  return source.includes("node:test");
}

module.exports = async function* (source) {
  const reporter = new Reporter();
  for await (const { type, data } of source) {
    if (data?.file) reporter.on(type, data);
  }
  reporter.end();
};
