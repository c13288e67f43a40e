"""Getting a result for each test from the runners that a check may start, with no flag.

`hooks` puts `python/`, `node/` and `shims/` into the sandbox, where they report on the runners.
The hooks for Python and Node write events. `go` and `cargo` read what those two shims keep.
"""
