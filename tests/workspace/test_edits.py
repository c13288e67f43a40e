import pytest

from mullover.workspace.apply import Conflict
from mullover.workspace.documents import read_text
from mullover.workspace.edits import Edit, EditError, apply_edits
from mullover.workspace.snapshot import capture
from mullover.workspace.store import ObjectStore
from tests.support.projects import contents, git, repository, write
from tests.workspace.trees import apply_changes


class Project:
    def __init__(self, folder, files, links=(), subfolder=""):
        self.root = write(folder / "project", files)
        for name, target in links:
            (self.root / name).symlink_to(target)
        repository(self.root, {})
        self.store = ObjectStore(folder / "store")
        self.snapshot = capture(self.root / subfolder, self.store, home=folder / "home")

    def edit(self, *edits):
        return apply_edits(self.store, self.snapshot, self.snapshot.tree, edits)

    def git_apply(self, tree):
        git(self.root, "apply", stdin=self.store.diff(self.snapshot.tree, tree).encode())

    def apply(self, tree, **options):
        return apply_changes(self.store, self.root, self.snapshot.tree, tree, **options)


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (Edit("a.py", "z = 1", ""), "absent"),
        (Edit("a.py", "= 1", "= 2"), "more than once"),
        (Edit("a.py", "", "x"), "exists already"),
        (Edit("b.py", "x", "y"), "no file"),
        (Edit("a.py", "x = 1", "x = (1"), "no longer parse"),
        (Edit("a.js", "f(1)", "f(1"), "no longer parse"),
        (Edit("../x", "", "x"), "inside the repository"),
        (Edit("/tmp/x", "", "x"), "outside"),
        (Edit(".git/hooks/pre-commit", "", "x"), "outside"),
        (Edit("sub/.GIT/config", "", "x"), "outside"),
        (Edit("GIT~1/config", "", "x"), "outside"),
        (Edit(".git./config", "", "x"), "outside"),
        (Edit("한" * 86, "", "x"), "too long"),
        (Edit("d/" * 101 + "x", "", "x"), "too deep"),
        (Edit("out/x", "", "x"), "outside"),
        (Edit("loop", "", "x"), "loop"),
        (Edit("a.py/x", "", "x"), "not a folder"),
        (Edit("sub", "", "x"), "is a folder"),
        (Edit("build/x", "", "x"), "not part of"),
        (Edit(".env", "", "x"), "not part of"),
        (Edit("blob", "a", "b"), "not a text file"),
        (Edit("old.txt", "caf", "한글"), "cannot hold '한'"),
    ],
)
def test_invalid_edits_raise_edit_error(tmp_path, edit, reason):
    files = {
        "a.py": "x = 1\ny = 1\n",
        "a.js": "f(1) // :)\n",
        "blob": b"a\0",
        "old.txt": b"caf\xe9",
        "sub/x": "",
        ".gitignore": "build/\n",
        "build/made": "",
    }
    project = Project(tmp_path, files, links=[("out", ".."), ("loop", "loop")])
    with pytest.raises(EditError, match=reason):
        project.edit(edit)


@pytest.mark.parametrize(
    ("head", "encoding", "old", "new"),
    [
        ("# -*- coding: cp1251 -*-\n", "cp1251", "Привет", "Пока"),
        ("#!/usr/bin/env python\r\n# vim: fileencoding=koi8-r\r\n", "koi8-r", "hello", "Пока"),
        ("# coding: euc-kr-unix\n", "euc-kr", "안녕", "잘 가"),
        ("# coding=cp1252\n", "cp1252", "€ 5", "€ 6"),
        ("", "cp1252", "café", "café €"),
        ('<?xml version="1.0" encoding="ISO-8859-7"?>\n', "iso8859-7", "Γεια", "Αντίο"),
        ('<html>\n<meta charset="windows-1250">\n', "cp1250", "żółć", "łąka"),
        ("# coding: ascii\n", "utf-8", "é", "한"),  # what it declares cannot be true
        ("# encoding: base64\n", "utf-8", "a", "한"),
        ("# coding: utf-16\n", "utf-8", "ab", "한"),
    ],
)
def test_an_edit_is_read_and_written_in_the_files_own_encoding(tmp_path, head, encoding, old, new):
    project = Project(tmp_path, {"a.txt": f"{head}x = '{old}'".encode(encoding)})
    tree = project.edit(Edit("a.txt", f"'{old}'", f"'{new}'"))
    assert project.store.read(tree, "a.txt") == f"{head}x = '{new}'".encode(encoding)


def test_an_edit_follows_a_new_coding_line_and_is_refused_if_that_cannot_hold_it(tmp_path):
    text = "# coding: cp1251\nx = 'Привет'\n"
    project = Project(tmp_path, {"a.py": text.encode("cp1251")})
    with pytest.raises(EditError, match="in cp1251, which cannot hold 'é'"):
        project.edit(Edit("a.py", "Привет", "é"))
    tree = project.edit(Edit("a.py", "cp1251", "utf-8"), Edit("b.py", "", text))
    assert project.store.read(tree, "a.py") == text.replace("cp1251", "utf-8").encode()
    assert project.store.read(tree, "b.py") == text.encode("cp1251")
    assert read_text(project.root / "a.py") == text  # as for --file


@pytest.mark.parametrize(
    ("text", "encoding", "old", "new"),
    [
        ('<meta charset="iso-8859-1">\n<p>café</p>\n', "utf-8", "iso-8859-1", "utf-8"),
        ('<meta charset="iso-8859-1"><p>café</p>', "utf-8", '"iso-8859-1">', '"utf-8">한'),
        ("x = 1\r\ny = 'Привет'\r\n", "cp1251", "x = 1", "# coding: cp1251 (да)"),
        ("x = 1\ny = '表示'\n", "shift_jis", "x = 1", "# coding: shift_jis"),
    ],
)
def test_correcting_a_declaration_keeps_the_other_bytes(tmp_path, text, encoding, old, new):
    project = Project(tmp_path, {"a.txt": text.encode(encoding)})
    tree = project.edit(Edit("a.txt", old, new))
    assert project.store.read(tree, "a.txt") == text.replace(old, new).encode(encoding)


def test_one_patch_cannot_make_a_name_both_a_file_and_a_folder(tmp_path):
    with pytest.raises(EditError, match="new cannot be both"):
        Project(tmp_path, {"a": ""}).edit(Edit("new", "", "x"), Edit("new/x", "", "x"))


def test_a_path_may_go_through_an_inner_link_or_start_at_the_subfolder(tmp_path):
    project = Project(tmp_path, {"lib/a": "1", "app/b": "1"}, [("alias", "lib")], subfolder="app")
    tree = project.edit(Edit("alias/a", "1", "2"), Edit("b", "1", "2"))
    assert project.store.changed(project.snapshot.tree, tree) == ["app/b", "lib/a"]


@pytest.mark.parametrize("how", [Project.git_apply, Project.apply])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\r\nold\r\nc\r\n", b"a\r\nnew\r\nmore\r\nc\r\n"),
        (b"a\r\nold\nc\nd\r\n", b"a\r\nnew\nmore\nc\nd\r\n"),
        (b"\xef\xbb\xbfold\n", b"\xef\xbb\xbfnew\nmore\n"),
        (b"caf\xe9\nold\n", b"caf\xe9\nnew\nmore\n"),
        (b"a\nold", b"a\nnew\nmore"),
    ],
)
def test_a_patch_changes_only_its_own_lines(tmp_path, how, before, after):
    name = "my docs/한글.txt"
    project = Project(tmp_path, {name: before})
    how(project, project.edit(Edit(name, "old", "new\nmore")))
    assert (project.root / name).read_bytes() == after


LINES = "".join(f"line {n}\n" for n in range(10))


def test_apply_merges_with_later_changes_and_keeps_the_mode(tmp_path):
    project = Project(tmp_path, {"run": LINES})
    tree = project.edit(Edit("run", "line 1", "one"), Edit("new/file", "", "x"))
    write(project.root, {"run": LINES.replace("line 9", "nine")})
    (project.root / "run").chmod(0o755)
    untouched = contents(project.root)

    assert project.apply(tree, dry_run=True) == ["new/file", "run"]
    assert contents(project.root) == untouched
    assert project.apply(tree) == ["new/file", "run"]
    merged = LINES.replace("line 1", "one").replace("line 9", "nine")
    assert contents(project.root) == untouched | {"run": merged.encode(), "new/file": b"x"}
    assert (project.root / "run").stat().st_mode & 0o777 == 0o755
    assert project.apply(tree) == []


@pytest.mark.parametrize("meanwhile", [{"b": "mine\n"}, {"c": "a file, not a folder"}])
def test_apply_changes_nothing_unless_it_can_change_all(tmp_path, meanwhile):
    project = Project(tmp_path, {"a": "1\n", "b": "1\n"})
    tree = project.edit(Edit("a", "1", "2"), Edit("b", "1", "2"), Edit("c/d", "", "x"))
    before = contents(write(project.root, meanwhile))
    with pytest.raises(Conflict, match=r"[Nn]othing was changed"):
        project.apply(tree)
    assert contents(project.root) == before


def test_a_failed_apply_brings_back_a_deleted_file_with_its_permissions(tmp_path):
    project = Project(tmp_path, {"d/private": "1"})
    tree = project.store.write(project.snapshot.tree, {"d/private": None, "z/new": b""})
    (project.root / "d/private").chmod(0o600)
    before = contents(write(project.root, {"z": "in the way"}))
    with pytest.raises(Conflict, match=r"[Nn]othing was changed"):
        project.apply(tree)
    assert contents(project.root) == before
    assert (project.root / "d/private").stat().st_mode & 0o777 == 0o600


def test_apply_never_writes_through_a_link_that_leads_out(tmp_path):
    project = Project(tmp_path, {"d/a": "1"})
    tree = project.edit(Edit("d/a", "1", "2"))
    (project.root / "d").symlink_to((project.root / "d").rename(tmp_path / "moved"))
    with pytest.raises(Conflict, match="leads out"):
        project.apply(tree)
    assert contents(tmp_path / "moved") == {"a": b"1"}
