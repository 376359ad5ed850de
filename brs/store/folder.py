"""Saving and loading a model folder.

`model.json` names every other file by the digest of its contents. Saving adds the new files, replaces
`model.json` in one step and only then removes the old files, so a reader never meets half a model.
"""

import hashlib
import io
import json
import re
from pathlib import Path
from typing import Any

import numpy as np

import brs
from brs.errors import InputError
from brs.files import atomic_path, check_writable, held_scratch
from brs.model import Model
from brs.store.checks import check_model
from brs.store.codec import Packer, unpack
from brs.store.upgrade import upgraded

FORMAT = 3
MANIFEST = "model.json"
_PART = re.compile(r"(structure|arrays|booster)-[0-9a-f]{24}\.(json|npz|ubj)")


def check_model_destination(path: Path) -> None:
    """Refuse a place where saving a model would fail, or overwrite something that is not a model."""
    if path.exists() and not path.is_dir():
        raise InputError(f"Cannot save a model at {path}: it is a file, and a model is a folder.")
    if (path / MANIFEST).exists() and not _is_ours(path):
        raise InputError(f"Cannot save a model in {path}: its {MANIFEST} belongs to something else.")
    check_writable(path / MANIFEST)


def save_model(model: Model, path: Path) -> None:
    check_model_destination(path)
    if path.exists():
        _write(model, path)
        return
    with held_scratch(path) as scratch:
        _write(model, scratch)
        scratch.rename(path)


def load_model(path: Path) -> Model:
    manifest = _read_manifest(path)
    try:
        structure, packed, *blobs = (_read_part(path, name) for name in manifest["files"])
        with np.load(io.BytesIO(packed), allow_pickle=False) as archive:
            if any(member.compress_type for member in archive.zip.infolist()):
                raise ValueError("its arrays are compressed")  # They could fill the memory.
            arrays = dict(archive)
        model = unpack(upgraded(json.loads(structure), int(manifest["brs_format"]), arrays), arrays, blobs)
        if not isinstance(model, Model):
            raise TypeError("it holds no model")
        check_model(model)
    except ImportError:
        raise
    except Exception as error:  # Parts that do not fit can fail in any way.
        if _read_manifest(path) != manifest:
            return load_model(path)  # Replaced while we were reading.
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"The model in {path} is damaged: {cause}.") from None
    return model


def _parts(folder: Path) -> list[Path]:
    return [file for file in folder.glob("*") if _PART.fullmatch(file.name)]


def _is_ours(folder: Path) -> bool:
    """The parts vouch for a damaged manifest, so that training again can repair the folder."""
    manifest = folder / MANIFEST
    return manifest.is_file() and (b'"brs_format"' in manifest.read_bytes()[:100] or bool(_parts(folder)))


def _write(model: Model, folder: Path) -> None:
    packer = Packer()
    structure = json.dumps(packer.pack(model), separators=(",", ":")).encode()
    arrays = io.BytesIO()
    np.savez(arrays, allow_pickle=False, **packer.arrays())
    parts = [("structure-{}.json", structure), ("arrays-{}.npz", arrays.getvalue())]
    parts += [("booster-{}.ubj", blob) for blob in packer.blobs]
    names = [pattern.format(_digest(content)) for pattern, content in parts]
    manifest = {
        "brs_format": FORMAT,
        "brs_version": brs.__version__,
        "target": model.target,
        "kind": model.kind,
        "classes": model.classes.labels,
        "positive": model.classes.positive_label,
        "validated_auc": model.validated_auc,
        "id": model.id_column,
        "columns": model.columns,
        "files": names,
    }
    old = [file for file in _parts(folder) if file.name not in names]
    contents = [*(content for _, content in parts), json.dumps(manifest, indent=1).encode()]
    for name, content in zip([*names, MANIFEST], contents, strict=True):
        with atomic_path(folder / name) as scratch:
            scratch.write_bytes(content)
    for file in old:
        file.unlink(missing_ok=True)


def _read_manifest(path: Path) -> dict[str, Any]:
    if not (path / MANIFEST).is_file():
        inside = sorted(file.parent.name for file in path.glob(f"*/{MANIFEST}"))
        hint = f" It holds a model per target: name one, such as {path / inside[0]}." if inside else ""
        raise InputError(f"{path} is not a model folder: it has no {MANIFEST}.{hint}")
    try:
        manifest: dict[str, Any] = json.loads((path / MANIFEST).read_bytes())
        stored = int(manifest["brs_format"])
    except (OSError, KeyError, TypeError, ValueError, OverflowError, RecursionError):
        raise InputError(f"The model in {path} is damaged: {MANIFEST} cannot be read.") from None
    if stored > FORMAT:
        raise InputError(
            f"The model in {path} has format {stored}; this brs reads up to {FORMAT}. Upgrade brs."
        )
    return manifest


def _read_part(folder: Path, name: str) -> bytes:
    if not _PART.fullmatch(name) or not (folder / name).is_file():
        raise ValueError(f"{name} is missing")
    content = (folder / name).read_bytes()
    if _digest(content) not in name:
        raise ValueError(f"{name} is cut off or changed")
    return content


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
