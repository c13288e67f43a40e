// A reporter for vitest.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const { Events, explain } = createRequire(import.meta.url)("./events.cjs");
const UNHANDLED = "unhandled errors";
const STATUS = { pass: "passed", fail: "failed" };

const report = (errors) => errors.map((e) => `${explain(e)}\n${e.diff || ""}`).join("\n");

export default class {
  reported = new Set();

  onInit() {
    this.events = new Events("vitest");
  }

  onTestModuleQueued({ moduleId }) {
    this.events.emit("start", { test: this.events.id(moduleId) });
  }

  onTestModuleEnd({ task }) {
    this.file(task);
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }

  // Before version 3, only this is called. Version 3 calls it as well.
  onFinished(files = [], errors = []) {
    if (this.ended) return;
    this.ended = true;
    files.forEach((file) => this.file(file));
    if (errors.length) this.events.emit("failed", { test: UNHANDLED, text: report(errors) });
    this.events.emit("group", { test: UNHANDLED, tests: [] });
    this.events.emit("end");
  }

  file(task) {
    if (this.reported.has(task.id)) return;
    this.reported.add(task.id);
    const file = this.events.id(task.filepath);
    this.task(task, task.filepath, []);
    const isSource = readFileSync(task.filepath, "utf8").includes("import.meta.vitest");
    this.events.emit("collected", { tests: [], files: isSource ? [] : [file] });
    this.events.emit("loaded", { test: file });
  }

  task(task, path, titles) {
    const { state, errors = [] } = task.result || {};
    const id = this.events.id(path, titles);
    if (task.tasks) {
      // A file or a suite has errors of its own if it cannot be loaded, or a hook fails.
      if (errors.length) this.events.emit("failed", { test: id, text: report(errors) });
      task.tasks.forEach((inner) => this.task(inner, path, [...titles, inner.name]));
    } else if (task.mode === "run" && !["pass", "fail", "skip"].includes(state)) {
      this.events.emit("collected", { tests: [id], files: [] }); // and never ended
    } else {
      const status = (!(task.fails && state === "pass") && STATUS[state]) || "skipped";
      this.events.result(status, id, status === "failed" ? report(errors) : "");
    }
  }
}
