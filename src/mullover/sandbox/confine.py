"""Confining the current process with Landlock, inside namespaces if the kernel allows them.

The supervisor loads it between fork and exec, so it uses only the standard library. Every command
waits for that, so it does without `pathlib` and `socket`, which are slow to import.
"""
# ruff: noqa: PTH102, PTH103, PTH110, PTH112, PTH120, PTH123, PTH211

import _socket
import ctypes
import fcntl
import os
import struct
from collections.abc import Iterable
from contextlib import closing

# These numbers are the same on every architecture.
_MOUNT_SETATTR, _CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 442, 444, 445, 446
_NEW_MOUNTS, _NEW_IPC, _NEW_USER, _NEW_NET = 0x20000, 0x8000000, 0x10000000, 0x40000000
_BIND, _RECURSIVE, _PRIVATE = 0x1000, 0x4000, 0x40000
_AT_CWD, _AT_RECURSIVE, _READ_ONLY = -100, 0x8000, 1
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_NO_NEW_PRIVILEGES = 38
_CAPABILITIES_V3 = 0x20080522

_READ = 0b1101  # execute, read a file, list a folder
_ON_FILES = 0b1100_0000_0000_0111  # the only rights that a rule on a file may name
_RIGHTS_BY_ABI = {1: 13, 2: 14, 3: 15, 4: 15}  # 16 from then on
_TCP = 0b11  # bind, connect
_SCOPES = 0b11  # abstract Unix sockets, signals

_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty")
_DEVICE_LINKS = {
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "fd/0",
    "/dev/stdout": "fd/1",
    "/dev/stderr": "fd/2",
    "/dev/ptmx": "pts/ptmx",
}


def landlock_abi() -> int:
    """The kernel's version of Landlock, or 0."""
    try:
        return _call("syscall", _CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def confine(mounts: list[tuple[str, str, str]], stage: str | None, allow_network: bool) -> None:
    """Restrict this process to `mounts`. With a `stage`, build a new root from them there."""
    writable = [target for kind, _, target in mounts if kind == "write"]
    if stage:
        _enter_namespaces(own_network=not allow_network)
        _build_root(stage, mounts)
        _restrict(["/"], [*writable, "/dev"], deny_tcp=False)
    else:
        readable = [target for kind, _, target in mounts if kind == "read"]
        # Without /dev/shm there are no POSIX semaphores, and so no multiprocessing.
        writable += filter(os.path.exists, (*_DEVICES, "/dev/shm"))
        _restrict([*readable, "/proc"], writable, deny_tcp=not allow_network)
    _call("capset", struct.pack("Ii", _CAPABILITIES_V3, 0), bytes(24))


def _enter_namespaces(*, own_network: bool) -> None:
    user, group = os.getuid(), os.getgid()
    _call("unshare", _NEW_USER | _NEW_MOUNTS | _NEW_IPC | (_NEW_NET if own_network else 0))
    _write("/proc/self/setgroups", "deny")
    _write("/proc/self/uid_map", f"{user} {user} 1")
    _write("/proc/self/gid_map", f"{group} {group} 1")
    _call("mount", None, b"/", None, _RECURSIVE | _PRIVATE, None)
    if own_network:
        with closing(_socket.socket()) as handle:
            fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def _build_root(stage: str, mounts: list[tuple[str, str, str]]) -> None:
    _mount_new("tmpfs", stage)
    root = f"{stage}/root"
    _mount_new("tmpfs", root)
    _mount_new("tmpfs", f"{root}/dev/shm")
    _mount_new("devpts", f"{root}/dev/pts", "newinstance,ptmxmode=0666")
    basics = [
        ("read", "/proc", "/proc"),
        *(("write", device, device) for device in filter(os.path.exists, _DEVICES)),
        *(("link", text, link) for link, text in _DEVICE_LINKS.items()),
    ]
    for number, (kind, source, target) in enumerate([*basics, *mounts]):
        place = f"{root}/{target.lstrip('/')}"
        os.makedirs(os.path.dirname(place), exist_ok=True)
        if kind == "link":
            os.symlink(source, place)
        elif kind == "overlay":
            _overlay(source, place, layers=f"{stage}/{number}")
        else:
            _bind(source, place)
            if kind == "read":
                _make_read_only(place, _AT_RECURSIVE)
    _make_read_only(root, 0)
    os.chroot(root)
    os.chdir("/")


def _mount_new(kind: str, place: str, options: str = "") -> None:
    os.makedirs(place, exist_ok=True)
    _call("mount", kind.encode(), os.fsencode(place), kind.encode(), 0, options.encode())


def _bind(source: str, place: str) -> None:
    if not os.path.exists(place):
        os.mkdir(place) if os.path.isdir(source) else _write(place, "")
    _call("mount", os.fsencode(source), os.fsencode(place), None, _BIND | _RECURSIVE, None)


def _overlay(source: str, place: str, layers: str) -> None:
    for name in ("upper", "work"):
        os.makedirs(f"{layers}/{name}")
    # Relative names, since a comma or a colon in a path would be read as a separator.
    os.symlink(source, f"{layers}/lower")
    os.chdir(layers)
    _mount_new("overlay", place, "lowerdir=lower,upperdir=upper,workdir=work,userxattr")


def _make_read_only(place: str, flags: int) -> None:
    change = struct.pack("4Q", _READ_ONLY, 0, 0, 0)
    _call("syscall", _MOUNT_SETATTR, _AT_CWD, os.fsencode(place), flags, change, len(change))


def _restrict(readable: Iterable[str], writable: Iterable[str], *, deny_tcp: bool) -> None:
    abi = landlock_abi()
    everything = (1 << _RIGHTS_BY_ABI.get(abi, 16)) - 1
    if deny_tcp and abi < 4:
        raise OSError("without user namespaces, blocking TCP needs Linux 6.7 or later")
    handled = struct.pack("3Q", everything, _TCP if deny_tcp else 0, _SCOPES if abi >= 6 else 0)
    ruleset = _call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for paths, rights in ((readable, _READ), (writable, everything)):
        for path in paths:
            handle = os.open(path, os.O_PATH)
            rule = struct.pack("=Qi", rights if os.path.isdir(path) else rights & _ON_FILES, handle)
            _call("syscall", _ADD_RULE, ruleset, 1, rule, 0)
            os.close(handle)
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)


def _write(path: str, text: str) -> None:
    with open(path, "wb") as file:
        file.write(text.encode())


def _call(name: str, *args: int | bytes | None) -> int:
    function = ctypes.CDLL(None, use_errno=True)[name]
    result: int = function(*(ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args))
    if result < 0:
        raise OSError(f"{name}: {os.strerror(ctypes.get_errno())}")
    return result
