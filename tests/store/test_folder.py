import hashlib
import io
import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import brs
from brs.errors import InputError
from brs.store.folder import FORMAT, MANIFEST, load_model, save_model


@pytest.fixture(scope="module")
def fitted(customers):
    features = customers.drop(columns=["customer_id", "churn"])
    return [
        brs.PropensityClassifier(preset="fast", models=[name], random_state=0).fit(features, customers.churn)
        for name in ("logitboost", "rlr")
    ]


@pytest.fixture
def folder(fitted, tmp_path):
    save_model(fitted[0].model_, tmp_path / "model")
    return tmp_path / "model"


def manifest(folder):
    return json.loads((folder / MANIFEST).read_text())


def refusal(folder):
    with pytest.raises(InputError) as caught:
        load_model(folder)
    assert str(folder) in str(caught.value)
    return str(caught.value)


def test_a_moved_folder_gives_the_same_scores(fitted, folder, customers):
    moved = folder.rename(folder.with_name("moved"))
    assert (brs.load(moved).predict_proba(customers) == fitted[0].predict_proba(customers)).all()
    assert list(moved.parent.iterdir()) == [moved]


def test_saving_again_replaces_the_model_and_nothing_else(fitted, folder, customers):
    theirs = {"notes.txt", "arrays-mine.npz"}
    for name in theirs:
        (folder / name).write_text(name)
    save_model(fitted[1].model_, folder)
    assert (brs.load(folder).predict_proba(customers) == fitted[1].predict_proba(customers)).all()
    assert {file.name for file in folder.iterdir()} == {MANIFEST, *manifest(folder)["files"], *theirs}
    assert all((folder / name).read_text() == name for name in theirs)


@pytest.mark.parametrize("name", ["", MANIFEST])
def test_other_peoples_files_are_not_overwritten(fitted, tmp_path, name):
    file = tmp_path / "model" / name
    file.parent.mkdir(exist_ok=True)
    file.write_text("{}")
    with pytest.raises(InputError, match="Cannot save"):
        save_model(fitted[0].model_, tmp_path / "model")
    assert file.read_text() == "{}"


@pytest.mark.parametrize("part", ["structure", "arrays", "booster"])
def test_a_damaged_part_is_named(folder, part):
    file = next(folder.glob(f"{part}-*"))
    file.write_bytes(file.read_bytes()[:-1])
    assert f"{file.name} is cut off" in refusal(folder)
    file.unlink()
    assert f"{file.name} is missing" in refusal(folder)


@pytest.mark.parametrize("kept", [0, 5, 60])
def test_a_cut_off_manifest_is_refused_and_can_be_saved_over(fitted, folder, kept):
    (folder / MANIFEST).write_bytes((folder / MANIFEST).read_bytes()[:kept])
    assert "damaged" in refusal(folder)
    save_model(fitted[1].model_, folder)
    assert load_model(folder).kind == "rlr"


def test_a_newer_format_is_refused(folder):
    (folder / MANIFEST).write_text(json.dumps(manifest(folder) | {"brs_format": FORMAT + 1}))
    assert f"format {FORMAT + 1}" in refusal(folder)


def test_a_folder_of_models_points_to_one_of_them(folder):
    assert f"such as {folder}" in refusal(folder.parent)
    shutil.rmtree(folder)
    assert "not a model folder" in refusal(folder)


def rewrite(folder, part, content):
    """Replace a part as somebody would who knows the format: with a digest that fits."""
    old = next(folder.glob(f"{part}-*"))
    new = old.with_stem(f"{part}-{hashlib.sha256(content).hexdigest()[:24]}")
    old.rename(new).write_bytes(content)
    (folder / MANIFEST).write_text((folder / MANIFEST).read_text().replace(old.name, new.name))


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_loading_runs_no_code(folder, tmp_path):
    trap, arrays = Touch(tmp_path / "ran"), io.BytesIO()
    np.savez(arrays, int64=np.array([trap], object))
    original = next(folder.glob("arrays-*")).read_bytes()
    for content in (arrays.getvalue(), pickle.dumps(trap), original[:100]):
        rewrite(folder, "arrays", content)
        assert "damaged" in refusal(folder)
    rewrite(folder, "arrays", original)
    call = {"is": "pathlib.Path.touch", "self": str(trap.path)}
    for structure in (json.dumps(call), "[" * 100_000, '{"is": "model"}', "7"):
        rewrite(folder, "structure", structure.encode())
        assert "damaged" in refusal(folder)
    assert not trap.path.exists()


def test_a_manifest_cannot_name_files_elsewhere(folder):
    first, *others = manifest(folder)["files"]
    (folder / first).rename(folder.parent / first)
    (folder / MANIFEST).write_text(json.dumps(manifest(folder) | {"files": [f"../{first}", *others]}))
    assert "is missing" in refusal(folder)


# Every kernel runs as plain Python here, so an index out of bounds raises instead of passing unseen.
TAMPERING = """
import sys
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
import numpy as np
from brs.store.checks import check_model
from brs.store.folder import load_model

def changed(part):
    if isinstance(part, tuple) and part:
        yield from ((own, *part[1:]) for own in changed(part[0]))
    elif is_dataclass(part):
        for field in fields(part):
            yield from (replace(part, **{field.name: own}) for own in changed(getattr(part, field.name)))
    elif isinstance(part, np.ndarray) and part.size:
        yield part[:-1]
        yield part[..., :-1]
        for at in (0, part.size // 2, -1) if part.dtype.kind == "i" else ():
            for value in (10**9, -(10**9)):
                own = part.copy()
                own.flat[at] = value
                yield own

def in_kernel(error):
    trace = error.__traceback__
    while trace.tb_next:
        trace = trace.tb_next
    code = trace.tb_frame.f_code
    return "@njit" in Path(code.co_filename).read_text().splitlines()[code.co_firstlineno - 1]

model, refused = load_model(Path(sys.argv[1])), 0
rng = np.random.default_rng(0)
codes = np.array([rng.integers(v.n_codes, size=3) for v in model.variables], np.uint16)
for bag in model.bags:
    bag = replace(bag, folds=bag.folds[:1])
    for other in changed(bag):
        own = replace(model, bags=(other,), stack=replace(model.stack, weights=np.ones(1)))
        try:
            check_model(own)
        except Exception as error:
            assert not in_kernel(error), error
            refused += 1
        else:
            own.probabilities(codes)
print(refused)
"""


def test_parts_that_do_not_fit_never_reach_a_kernel():
    every_kind = Path(__file__).parent / "formats" / "1" / "model"
    command = [sys.executable, "-c", TAMPERING, every_kind]
    done = subprocess.run(
        command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 200


def test_an_index_out_of_range_is_refused_despite_its_digest(folder):
    with np.load(next(folder.glob("arrays-*"))) as archive:
        arrays, content = dict(archive), io.BytesIO()
    np.savez(content, **arrays | {"int32": arrays["int32"] + 10**6})
    rewrite(folder, "arrays", content.getvalue())
    assert "out of range in a part of the kind 'trees'" in refusal(folder)
