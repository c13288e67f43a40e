"""Awkward sets of files for hypothesis. Each is `{path: (kind, bytes)}`."""

import os

from hypothesis import strategies as st

from mullover.workspace.apply import changes_between, changing, plan_writes, written

# Few, so that two sets often share a path, or have a file where the other has a folder.
PLAIN_NAMES = ["a", "a.b", "a b", "한글", "q\"uo'te", "-x", "*[a]", "a0"]
ODD_NAMES = [" edge ", "tab\t", "new\nline", "cr\r", "back\\slash", os.fsdecode(b"caf\xe9")]
LINES = [
    *(b"one", b"two", b"", b" trailing \t", "한글".encode(), b"caf\xe9", b"\x0c", b"\r"),
    *(b"diff --git a/a b/a", b"--- a/a", b"@@ -1 +1 @@", b"\\ No newline at end of file"),
]


def paths(names):
    return st.lists(st.sampled_from(names), min_size=1, max_size=3).map("/".join)


@st.composite
def texts(draw):
    ending = st.sampled_from(draw(st.sampled_from([[b"\n"], [b"\r\n"], [b"\n", b"\r\n"]])))
    lines = [line + draw(ending) for line in draw(st.lists(st.sampled_from(LINES), max_size=9))]
    mark, last = draw(st.sampled_from([b"", b"\xef\xbb\xbf"])), draw(st.sampled_from(LINES))
    return b"".join([mark, *lines, draw(st.sampled_from([b"", last]))])


# Git takes a file for text if its first 8,000 bytes have no zero.
_BINARIES = st.binary().map(b"\0".__add__) | texts().map((b"late\n" * 1700 + b"\0").__add__)
FILES = st.one_of(
    st.tuples(st.sampled_from(["file", "program"]), texts()),
    st.tuples(st.sampled_from(["file", "program"]), _BINARIES),
    st.tuples(st.just("link"), st.sampled_from([b"a", b".", b"../a", "없는 곳".encode()])),
)


def possible(files):
    """Without the earlier of a file and a folder of the same name."""
    kept = {}
    for path, file in reversed(files.items()):
        if not any(path.startswith(f"{p}/") or p.startswith(f"{path}/") for p in kept):
            kept[path] = file
    return kept


@st.composite
def versions(draw):
    """Files before and after changes of every kind."""
    some = st.dictionaries(paths(PLAIN_NAMES + ODD_NAMES), FILES, min_size=1, max_size=5)
    before, after = possible(draw(some)), {}
    for path, (kind, content) in before.items():
        fates = [{path: (kind, content)}, {}, {path: draw(FILES)}, {f"{path}/a": draw(FILES)}]
        fates.append({path.partition("/")[0]: draw(FILES)})
        if kind != "link":
            fates += [{path: ("program", content)}, {path: (kind, content + draw(texts()))}]
        after |= draw(st.sampled_from(fates))
    return before, possible(after | draw(st.just({}) | some))


def lay_out(root, files):
    root.mkdir(parents=True)
    for path, (kind, content) in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        if kind == "link":
            (root / path).symlink_to(os.fsdecode(content))
        else:
            (root / path).write_bytes(content)
            (root / path).chmod(0o755 if kind == "program" else 0o644)
    return root


def found(root):
    """What is on disk, read without git. An empty folder is listed too."""
    files = {}
    for place in root.iterdir():
        if place.is_symlink():
            files[place.name] = "link", bytes(place.readlink())
        elif place.is_file():
            kind = "program" if place.stat().st_mode & 0o100 else "file"
            files[place.name] = kind, place.read_bytes()
        elif place.name != ".git":
            inner = found(place) or {"": ("folder", b"")}
            files |= {f"{place.name}/{path}": file for path, file in inner.items()}
    return files


def apply_changes(store, root, base, tree, *, dry_run=False):
    """The steps of `mullover apply`, with no stored run. Return the paths that change."""
    planned = plan_writes(store, root, changes_between(store, base, tree))
    if dry_run:
        return changing(planned)
    with written(root, planned):
        return changing(planned)
