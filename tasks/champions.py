"""Moving the `champion` alias, and the record of why it is where it is. Nothing here imports Prefect."""

import math
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from mlflow import MlflowClient

from brs.errors import InputError
from brs.retraining.gate import Verdict
from brs.store.folder import MANIFEST, save_model
from brs.tasks.locks import lock
from brs.tasks.registry import (
    CHAMPION,
    champion,
    champion_number,
    existing_registry,
    find_version,
    load_version,
)
from brs.tasks.relocation import MIRROR
from brs.tasks.store import every_page

MAX_HISTORY = 100
MAX_TAG = 4000
FORMER = "former_champion"  # So that retraining on its data does not bring it back.
BY_HAND = "chosen_by_hand"  # When `brs promote` or `brs rollback` last ran, in seconds since 1970.


@dataclass(frozen=True)
class Standing:
    name: str
    job: str
    champion: int | None
    auc: float | None  # The champion's, as validated.
    decision: str | None
    reason: str | None
    decided: datetime | None


@dataclass(frozen=True)
class Incumbent:
    """The champion that a run found, and when that run began."""

    version: int | None
    since: float = math.inf


def crown(client: MlflowClient, name: str, version: int, why: Verdict, incumbent: Incumbent) -> bool:
    """Make a version the champion, unless someone has moved or confirmed the alias in the meantime."""
    with lock("alias", name):  # MLflow has no compare-and-swap.
        chosen = float(client.get_registered_model(name).tags.get(BY_HAND, 0))
        if champion_number(client, name) != incumbent.version or chosen > incumbent.since:
            return False
        _move(client, name, [*_history(client, name), version], why)
    return True


def promote(name: str, version: int) -> Path | None:
    """Returns the folder that has followed the alias, if retraining keeps one."""
    client = existing_registry(name)
    load_version(client, find_version(client, name, version))  # One that cannot be loaded must not take over.
    with lock("alias", name):
        why = Verdict("by_hand", f"Version {version} was chosen with `brs promote`.")
        _move_by_hand(client, name, [*(v for v in _history(client, name) if v != version), version], why)
        record_decision(client, name, "promoted by hand", why.reason)
    return _refresh_mirror(client, name)


def roll_back(name: str) -> tuple[int, Path | None]:
    """Give the alias back to the version that held it before, and return that version and the mirror."""
    client = existing_registry(name)
    current = int(find_version(client, name).version)
    with lock("alias", name):
        existing = {
            int(version.version) for version in every_page(client.search_model_versions, f"name = '{name}'")
        }
        earlier = [v for v in _history(client, name)[:-1] if v in existing]
        if not earlier:
            raise InputError(
                f"{name!r} had no champion before version {current}. Choose one with `brs promote`."
            )
        load_version(client, find_version(client, name, earlier[-1]))
        why = Verdict("rollback", f"`brs rollback` went from version {current} to version {earlier[-1]}.")
        _move_by_hand(client, name, earlier, why)
        record_decision(client, name, "rolled back", why.reason)
    return earlier[-1], _refresh_mirror(client, name)


def explain_version(
    client: MlflowClient, name: str, version: int, why: Verdict, decision: str | None = None
) -> None:
    """Tag a version with why it is the champion, or is not. A `decision` marks its data as judged."""
    for key, value in {"reason": why.reason[:MAX_TAG], "code": why.code, "decision": decision}.items():
        if value:
            client.set_model_version_tag(name, str(version), key, value)


def mirror_champion(client: MlflowClient, name: str, folder: Path) -> None:
    """Save the champion in `folder`, where `brs promote` and `brs rollback` will keep it current."""
    with lock("alias", name), lock("folder", str(folder)):
        if current := champion(client, name):
            save_model(load_version(client, current), folder)
            client.set_registered_model_tag(name, MIRROR, str(folder))


def is_mirror(client: MlflowClient, name: str, folder: Path) -> bool:
    return champion(client, name) is not None and client.get_registered_model(name).tags.get(MIRROR) == str(
        folder
    )


def record_decision(client: MlflowClient, name: str, decision: str, reason: str) -> None:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    for key, value in {
        "last_reason": reason[:MAX_TAG],
        "last_decided": now,
        "last_decision": decision,
    }.items():
        client.set_registered_model_tag(name, key, value)


def standing(client: MlflowClient, name: str) -> Standing:
    tags, current = client.get_registered_model(name).tags, champion(client, name)
    return Standing(
        name,
        tags.get("job", name),
        None if current is None else int(current.version),
        float(current.tags["auc"]) if current and "auc" in current.tags else None,
        tags.get("last_decision"),
        tags.get("last_reason"),
        datetime.fromisoformat(tags["last_decided"]) if "last_decided" in tags else None,
    )


def standings(client: MlflowClient) -> list[Standing]:
    """Every model that brs has registered. A shared registry holds others too."""
    models = every_page(client.search_registered_models)
    ours = (
        m for m in models if any({"target", "kind", "auc"} <= v.tags.keys() for v in m.latest_versions or ())
    )
    return [standing(client, model.name) for model in ours]


def _history(client: MlflowClient, name: str) -> list[int]:
    """The champions so far, ending in today's, even if it was chosen in MLflow's own interface."""
    recorded = [int(v) for v in client.get_registered_model(name).tags.get("champions", "").split()]
    current = champion_number(client, name)
    return recorded if current is None else [*(v for v in recorded if v != current), current]


def _move(client: MlflowClient, name: str, history: list[int], why: Verdict) -> None:
    """Give the alias to the last of `history`. Its reason is written first, so that no champion lacks one."""
    if current := champion(client, name):
        client.set_model_version_tag(name, current.version, FORMER, "true")
    explain_version(client, name, history[-1], why)
    client.set_registered_model_alias(name, CHAMPION, str(history[-1]))
    client.set_model_version_tag(name, str(history[-1]), "decision", "promoted")
    client.set_registered_model_tag(name, "champions", " ".join(map(str, history[-MAX_HISTORY:])))


def _move_by_hand(client: MlflowClient, name: str, history: list[int], why: Verdict) -> None:
    client.set_registered_model_tag(name, BY_HAND, f"{time.time():.3f}")
    _move(client, name, history, why)


def _refresh_mirror(client: MlflowClient, name: str) -> Path | None:
    folder = client.get_registered_model(name).tags.get(MIRROR)
    if not folder or not Path(folder, MANIFEST).exists():  # It may be on another machine.
        return None
    mirror_champion(client, name, Path(folder))
    return Path(folder)
