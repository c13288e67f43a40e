"""Finding a model's GGUF file: on disk, on the Hugging Face hub, or by converting safetensors."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from mullover.core.errors import ConfigError, ProviderError
from mullover.core.text import headline

PREFERRED = "unsloth/Qwen3-4B-Instruct-2507-GGUF"
SMOLLM3 = ("ggml-org/SmolLM3-3B-GGUF", "HuggingFaceTB/SmolLM3-3B")
"""As a GGUF file, and as safetensors to convert."""
SMOLLM2 = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

_REPO = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_QUANTISATIONS = ("q4_k_m", "q4_0", "q5_k_m", "q8_0", "")
_SAFETENSORS_MODEL = re.compile(
    r"(config|tokenizer|tokenizer_config)\.json|chat_template\.jinja|model[\w-]*\.safetensors"
)


def source(name: str) -> Path | str | None:
    """What follows `local:` in a spec: a path, a repository, or None for the default."""
    if not name:
        return None
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    if path.exists():
        if path.suffix.lower() == ".gguf" or any(path.glob("*.safetensors")):
            return path.absolute()
    elif _REPO.fullmatch(name) and path.suffix.lower() != ".gguf":
        return name
    raise ConfigError(
        f"There is no model at {name!r}. After 'local:', name a .gguf file, a folder of "
        "safetensors, or a Hugging Face repository as OWNER/NAME."
    )


def cached(name: str) -> Path:
    """Return the path at which this repository's GGUF file is cached."""
    return platformdirs.user_cache_path("mullover") / "models" / f"{name.replace('/', '--')}.gguf"


def expected_default(short_of_memory: bool) -> str:
    """The default model whose abilities to declare, before the hub has been asked.

    A cached one is sure to be had. If a better one comes, it takes the same requests.
    """
    if short_of_memory:
        return SMOLLM2
    at_hand = (repo for repo in (PREFERRED, *SMOLLM3, SMOLLM2) if cached(repo).exists())
    return next(at_hand, SMOLLM3[0])


def fetch_default(short_of_memory: bool) -> tuple[Path, str | None]:
    """The best default model that can be had, with a notice unless that is the preferred one."""
    if short_of_memory:
        return fetch(SMOLLM2), f"Little memory is free, so the weaker {SMOLLM2} is used."
    with suppress(ProviderError):
        return fetch(PREFERRED), None
    has_smollm2 = cached(SMOLLM2).exists()
    for repo in sorted(SMOLLM3, key=lambda repo: not cached(repo).exists()):
        try:
            file = fetch(repo)
        except ProviderError as error:
            failure = error
            continue
        notice = f"{PREFERRED} could not be downloaded, so {repo} is used."
        return file, notice + f" The faster, weaker model is -m local:{SMOLLM2}." * has_smollm2
    # It also needs less of the disk, which may be what was lacking.
    return fetch(SMOLLM2), f"The weaker {SMOLLM2} is used. {failure}"


def fetch(model: Path | str) -> Path:
    if isinstance(model, str):
        return _once(cached(model), lambda target: _download(model, target))
    if model.is_dir():
        name = f"{model.name}-{_fingerprint(model)}"
        return _once(cached(name), lambda target: _convert(model, target))
    return model


def _once(file: Path, make: Callable[[Path], None]) -> Path:
    """Make the file unless it exists: whole or not at all, and by one process at a time."""
    if file.exists():
        return file
    from filelock import FileLock

    partial = file.with_suffix(".partial")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_suffix(".lock")):
            if not file.exists():
                partial.unlink(missing_ok=True)
                try:
                    make(partial)
                    partial.replace(file)
                finally:
                    partial.unlink(missing_ok=True)
    except OSError as error:
        raise ProviderError(
            f"The model could not be stored in {file.parent} ({error}). Free space there, or set "
            "XDG_CACHE_HOME to another folder."
        ) from None
    return file


def _download(repo: str, target: Path) -> None:
    with _hub(repo):
        from huggingface_hub import hf_hub_download, model_info

        listing = model_info(repo, timeout=5).siblings or []
        names = choose_files(repo, [entry.rfilename for entry in listing])
        files = [Path(hf_hub_download(repo, name)) for name in names]
    if files[0].suffix == ".gguf":
        target.symlink_to(files[0])
    else:
        _convert(files[0].parent, target)


def choose_files(repo: str, names: list[str]) -> list[str]:
    """One GGUF file, four-bit if there is one, or else all that conversion needs."""
    whole = [n for n in names if n.endswith(".gguf") and not re.search(r"-of-\d|mmproj", n)]
    for quantisation in _QUANTISATIONS:
        if matching := [name for name in whole if quantisation in name.lower()]:
            return [min(matching, key=len)]
    needed = sorted(filter(_SAFETENSORS_MODEL.fullmatch, names))
    if not any(name.endswith(".safetensors") for name in needed):
        raise ConfigError(f"{repo} has no single GGUF file and no safetensors. Name one that has.")
    return needed


@contextmanager
def _hub(repo: str) -> Iterator[None]:
    import httpx2
    from huggingface_hub.errors import EntryNotFoundError, HFValidationError, XetDownloadError

    refusals = (EntryNotFoundError, HFValidationError, XetDownloadError)
    try:
        yield
    except (OSError, httpx2.HTTPError, *refusals) as error:
        raise ProviderError(
            f"{repo} could not be downloaded ({headline(str(error), 160)}). Check the name and the "
            "network, or name a file of your own with local:PATH."
        ) from None


def _convert(folder: Path, target: Path) -> None:
    from mullover.models.local.convert import convert

    convert(folder, target)


def _fingerprint(folder: Path) -> str:
    files = sorted(file for file in folder.iterdir() if file.is_file())
    facts = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
