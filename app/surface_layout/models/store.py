"""Models on disk: a folder with manifest.json and the files that it lists. No pickle is ever loaded."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import ValidationError

from surface_layout.core.hardware import Hardware
from surface_layout.errors import ModelError
from surface_layout.models.manifest import FORMAT_VERSION, Manifest
from surface_layout.models.model import Model
from surface_layout.models.network.predictor import NetworkPredictor
from surface_layout.models.network.session import find_provider
from surface_layout.models.predictor import Predictor
from surface_layout.models.segments.predictor import SegmentsPredictor
from surface_layout.models.segments.similar_scenes.index import SceneIndex

MANIFEST, INDEX = "manifest.json", "index"
_PACKAGE = Path(__file__).parents[1]
# A wheel holds the shipped models inside the package, and a checkout at its top.
SHIPPED = _PACKAGE / "model_store" if (_PACKAGE / "model_store").is_dir() else _PACKAGE.parents[1] / "model_store"
_PREDICTORS: dict[str, Callable[[Model, Hardware], Predictor]] = {
    "segments": SegmentsPredictor,
    "network": NetworkPredictor,
}


def find_models(folders: Sequence[Path] = ()) -> dict[str, Path]:
    """The shipped models and those in `folders`, each a model or a folder of models. The last of a name wins."""
    found: dict[str, Path] = {}
    for folder in (SHIPPED, *(folder.resolve() for folder in folders)):
        manifests = [*folder.glob(MANIFEST)] or sorted(folder.glob(f"[!.]*/{MANIFEST}"))
        if not manifests and folder != SHIPPED:
            raise ModelError(f"{folder} holds no model: there is no {MANIFEST} in it or in its subfolders.")
        found |= {manifest.parent.name: manifest.parent for manifest in manifests}
    return found


def open_model(model: str | os.PathLike[str], index: Path | None = None) -> Model:
    """Read and check a shipped model by its name, or any model by its folder."""
    shipped = find_models()
    folder = shipped[model] if isinstance(model, str) and model in shipped else Path(model).resolve()
    if not (folder / MANIFEST).is_file():
        raise ModelError(f"There is no model {str(model)!r}. Use {', '.join(shipped)}, or a folder with a {MANIFEST}.")
    try:
        return read_model(folder, index)
    except (OSError, ValueError, KeyError, ValidationError) as error:
        raise ModelError(f"The model in {folder} is damaged: {error}. Copy or train it again.") from error


def open_predictor(model: Model, hardware: Hardware | None = None) -> Predictor:
    """Load the model, with the kind of predictor that its manifest names."""
    hardware = hardware or Hardware()
    if hardware.device not in ("auto", "cpu"):
        find_provider(hardware)  # an absent device is an error even for a model that would not use it
    try:
        return _PREDICTORS[model.manifest.predictor](model, hardware)
    except (ValueError, KeyError) as error:
        raise ModelError(f"The model {model.name} is damaged: {error}. Copy or train it again.") from error


def read_model(folder: Path, index: Path | None = None) -> Model:
    """Whichever files the manifest lists: a model in training has only some."""
    manifest = _read_manifest(folder)
    scenes = SceneIndex(index or folder / INDEX) if "scene_prior" in manifest.parameters.cue_families else None
    model = Model(folder.name, manifest, {name: (folder / name).read_bytes() for name in manifest.checksums}, scenes)
    for name, checksum in manifest.checksums.items():
        if model.checksums[name] != checksum:
            raise ValueError(f"{name} does not match its checksum")
    return model


def _read_manifest(folder: Path) -> Manifest:
    content = json.loads((folder / MANIFEST).read_bytes())
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise ValueError(f"{MANIFEST} has no format_version")
    if version > FORMAT_VERSION:
        raise ModelError(
            f"The model in {folder} has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade surface-layout."
        )
    return Manifest.model_validate(content)


def check_destination(folder: Path, *, overwrite: bool = False) -> None:
    """A model is saved into a new or empty folder or, if that is allowed, in place of a model and its card alone."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    try:
        manifest = _read_manifest(folder)
    except OSError, ValueError:
        raise ModelError(f"{folder} exists and is not a model. Choose a new or empty folder.") from None
    if not overwrite:
        raise ModelError(f"{folder} already holds a model. Choose a new folder, or add --overwrite to replace it.")
    own = {MANIFEST, *manifest.checksums, *([INDEX] if "scene_prior" in manifest.parameters.cue_families else [])}
    if others := sorted(path.name for path in folder.iterdir() if path.name not in own and not _is_card(path)):
        raise ModelError(f"{folder} holds {', '.join(others[:5])} beside its model. Move that, or choose a new folder.")


def _is_card(path: Path) -> bool:
    """It describes one model, and would be wrong beside the next."""
    return path.is_file() and (path.name == "README.md" or path.name.startswith("LICENSE"))


def save_model(model: Model, folder: Path, *, overwrite: bool = False, link_index: bool = False) -> None:
    """Write the whole model beside `folder`, then swap it in."""
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    manifest = model.manifest.model_copy(update={"format_version": FORMAT_VERSION, "checksums": model.checksums})
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        draft, old = Path(scratch, "new"), Path(scratch, "old")
        draft.mkdir()
        if model.scenes and link_index:
            (draft / INDEX).symlink_to(model.scenes.folder)
        elif model.scenes:
            shutil.copytree(model.scenes.folder, draft / INDEX, ignore=shutil.ignore_patterns(".*"))
        for name, content in model.files.items():
            (draft / name).write_bytes(content)
        (draft / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
        check_destination(folder, overwrite=overwrite)
        try:
            if folder.exists():
                folder.rename(old)
            draft.rename(folder)
        finally:
            if old.exists() and not folder.exists():
                old.rename(folder)
