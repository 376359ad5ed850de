"""The registered model, away from brs, gives the scores of `brs score`."""

import json
from importlib.metadata import distribution, packages_distributions
from pathlib import Path

import pandas as pd
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from brs.deployments.child import free_port, serve
from support import BIN, request, trained

URI = "models:/telecom/1"

# Stands in for an environment built from the model's requirements: every other package is hidden.
LOAD_ALONE = """
import json, sys
sys.meta_path[:] = [f for f in sys.meta_path if "editable" not in getattr(f, "__module__", "")]
sys.modules.update(dict.fromkeys(json.loads(sys.argv[2])))
import mlflow.pyfunc, pandas
model = mlflow.pyfunc.load_model(sys.argv[1])
model.predict(pandas.read_csv("new.csv")).to_csv("loaded.csv", index=False)
print(sys.modules["brs"].__file__)
"""


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    shell = trained(tmp_path_factory).shell
    return shell.setting(MLFLOW_TRACKING_URI=shell.tracking_uri)


@pytest.fixture(scope="module")
def expected(shell):
    return shell.scores("v1", "new.csv")


def installed_by(lines):
    """The distributions that pip would install for these requirements."""
    seen, waiting = set(), [(Requirement(line), "") for line in lines]
    while waiting:
        wanted, extra = waiting.pop()
        if wanted.marker is None or wanted.marker.evaluate({"extra": extra}):
            for key in {(canonicalize_name(wanted.name), own) for own in ("", *wanted.extras)} - seen:
                seen.add(key)
                waiting += [(Requirement(line), key[1]) for line in distribution(key[0]).requires or []]
    return {name for name, _ in seen}


def test_it_loads_with_only_its_own_code_and_requirements(shell, expected, tmp_path):
    client = shell.mlflow()
    logged = client.download_artifacts(
        client.get_model_version("telecom", "1").run_id, "model", str(tmp_path)
    )
    allowed = installed_by(Path(logged, "requirements.txt").read_text().splitlines())
    assert "mlflow" in allowed and not allowed & {"balanced-random-sets", "brs", "prefect"}
    hidden = [
        module
        for module, owners in packages_distributions().items()
        if module != "brs" and not allowed & set(map(canonicalize_name, owners))
    ]
    done = shell.run("-c", LOAD_ALONE, URI, json.dumps(hidden), program="python")
    assert Path(done.stdout.strip()).parts[-3:] == ("code", "brs", "__init__.py")
    pd.testing.assert_frame_equal(pd.read_csv(shell.folder / "loaded.csv"), expected)


def test_it_is_served_for_json_and_csv_with_blanks(shell, expected, tmp_path):
    table = pd.read_csv(shell.folder / "new.csv")
    blank = table.satisfaction.isna()
    as_json = {"Content-Type": "application/json"}
    header, lines = table.to_csv(index=False).split("\n", 1)
    bodies = [
        (f"{header}\n" + lines.replace("\n", ",\n"), {"Content-Type": "text/csv"}, expected),
        (table.to_csv(index=False), {"Content-Type": "text/csv"}, expected),
        (f'{{"dataframe_split": {table.to_json(orient="split", index=False)}}}', as_json, expected),
        (
            f'{{"dataframe_records": {table[blank][:1].to_json(orient="records")}}}',
            as_json,
            expected[blank][:1],
        ),
    ]
    arguments = ["models", "serve", "-m", URI, "--env-manager", "local"]
    environment = {
        "MLFLOW_TRACKING_URI": shell.tracking_uri,
        "MLFLOW_REGISTRY_URI": shell.tracking_uri,
        "PATH": f"{BIN}:/usr/bin:/bin",
    }
    with serve("mlflow", arguments, free_port(), environment, tmp_path / "serve.log") as server:
        server.wait_until_ready("/ping")
        for body, headers, rows in bodies:
            status, answer = request(f"{server.url}/invocations", body, headers)
            assert status == 200, answer
            served = pd.DataFrame(json.loads(answer)["predictions"])
            pd.testing.assert_frame_equal(served, rows.reset_index(drop=True))
        body = f'{{"dataframe_records": {table[:1].to_json(orient="records")}, "params": {{"reasons": 1}}}}'
        (row,) = json.loads(request(f"{server.url}/invocations", body, as_json)[1])["predictions"]
        assert row["reason_1"].endswith(("raises", "lowers"))
        for body, cause in {
            table.drop(columns="contract").to_csv(index=False): "has no column 'contract'",
            f"{header}\n" + lines.replace("\n", ",1\n"): "a field for each name",
        }.items():
            status, answer = request(f"{server.url}/invocations", body, {"Content-Type": "text/csv"})
            assert status == 400 and cause in json.loads(answer)["message"]
