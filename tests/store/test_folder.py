import json
import shutil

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
