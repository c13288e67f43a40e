"""`verify`: a run that checks and audits a diff, and writes none."""

from functools import partial
from pathlib import Path
from typing import Unpack

from mullover.api import configuration, connecting, preparation
from mullover.api.dependencies import RunDependencies
from mullover.api.options import Options, validate
from mullover.api.spec import RunSpec
from mullover.core.errors import ConfigError
from mullover.core.result import Result
from mullover.models.spec import as_models
from mullover.option_schema import FOR_VERIFY
from mullover.tasks import loading
from mullover.workspace import diffs
from mullover.workspace.documents import as_path
from mullover.workspace.store import ObjectStore

_NO_SYMPTOM = "Verify a diff. Its author gave no symptom, so infer its purpose."


async def verify(
    patch: str | bytes | Path | None = None,
    *,
    base: str | None = None,
    symptom: str | None = None,
    **options: Unpack[Options],
) -> Result:
    """Run the check on a diff, and look for reasons to distrust it. No file is changed.

    `patch` is the diff's text, or its file. By default it is the work tree against `base`, which
    is HEAD by default. With `models`, one of them also writes tests to break it.
    """
    validate(options)
    for name in options.keys() - {*FOR_VERIFY, "budget", "on_event"}:
        raise ConfigError(f"verify has no option {name!r}. Drop it.")
    settings, warnings = configuration.settings_for(options)
    if not (check := preparation.check_spec(options, settings)):
        raise ConfigError('verify needs --check. Add it, such as --check "pytest -q".')
    # Only a model that is named here, since nobody expects `verify` to spend by itself.
    wanted = as_models(configuration.listed(options.get("models")), settings.models)
    dependencies = RunDependencies(
        models=connecting.connect_all(wanted, connecting.connector_for(settings, subagents=False)),
        env=configuration.environment(settings.env),
        on_event=options.get("on_event"),
    )
    connecting.require_prices(dependencies.models, settings.budget)
    spec = RunSpec(
        problem=preparation.problem_text(symptom or _NO_SYMPTOM),
        check=check,
        audit=True,
        challenge=bool(wanted),
        strict=True,
        tasks=(loading.load("debug").model_copy(update={"name": "verify", "framing": ""}),),
        technique="verify",
        versions={"repair": settings.repair.version},
        tuning=settings.tuning(),
        own=preparation.own_objects(options, wanted, dependencies, "verify"),
        workers=len(wanted),
        **preparation.common_fields(dependencies.models, settings),
    )
    where = configuration.working_folder(options.get("repo"))
    with_diff = partial(_with_diff, patch=_bytes_of(patch), base=base)
    return await preparation.PreparedRun(spec, where, dependencies, warnings, with_diff).execute()


def _bytes_of(patch: str | bytes | Path | None) -> bytes | None:
    if isinstance(patch, str) and "\n" in patch:
        return patch.encode(errors="surrogateescape")
    if patch is None or isinstance(patch, bytes):
        return patch
    try:
        return as_path(patch).read_bytes()
    except OSError as error:
        raise ConfigError(
            f"Cannot read the patch {patch}: {error.strerror}. Name a file that holds a diff; for "
            "a commit, use --base."
        ) from None


def _with_diff(spec: RunSpec, store: ObjectStore, patch: bytes | None, base: str | None) -> RunSpec:
    """Make the snapshot the code before the diff, and add the tree after it."""
    assert spec.snapshot
    snapshot, new = spec.snapshot, spec.snapshot.tree
    old = diffs.tree_at(store, snapshot, base or "HEAD") if base or patch is None else new
    if patch is not None and patch.strip():
        old, new = diffs.trees_of(store, old, patch, snapshot.subfolder)
    elif patch is not None:
        raise ConfigError("The patch is empty. Give a diff, or none for the work tree's.")
    if old == new:
        raise ConfigError(
            f"The work tree does not differ from {base or 'HEAD'}, so there is nothing to verify. "
            "For work that is committed, name an earlier commit with --base."
        )
    before = snapshot.model_copy(update={"tree": old})
    return spec.model_copy(update={"snapshot": before, "patched": new})
