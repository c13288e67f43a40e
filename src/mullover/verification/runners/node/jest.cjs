// A reporter for jest.
"use strict";
const { Events, explain } = require("./events.cjs");

const STATUS = { passed: "passed", failed: "failed" };

module.exports = class {
  onRunStart() {
    this.events = new Events("jest");
  }

  onTestFileStart({ path }) {
    this.events.emit("start", { test: this.events.id(path) });
  }

  onTestCaseStart({ path }, { ancestorTitles, title, mode }) {
    if (mode === "skip" || mode === "todo") return;
    this.events.emit("start", { test: this.events.id(path, [...ancestorTitles, title]) });
  }

  onTestCaseResult({ path }, { ancestorTitles, title }) {
    this.events.emit("finish", { test: this.events.id(path, [...ancestorTitles, title]) });
  }

  onTestFileResult({ path }, { testResults, testExecError, failureMessage }) {
    const { events } = this;
    const file = events.id(path);
    if (testExecError) events.emit("failed", { test: file, text: explain(failureMessage) });
    for (const { ancestorTitles, title, status, failureMessages, failing } of testResults) {
      const id = events.id(path, [...ancestorTitles, title]);
      const outcome = (!(failing && status === "passed") && STATUS[status]) || "skipped";
      events.result(outcome, id, explain((failureMessages || []).join("\n")));
    }
    events.emit("collected", { tests: [], files: [file] });
    events.emit("loaded", { test: file });
  }

  onRunComplete() {
    this.events.emit("end");
  }
};
