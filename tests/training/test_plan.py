import pytest

from brs.errors import InputError
from brs.job import make_job
from brs.sources.opening import open_table
from brs.training.plan import Destination, plan_job


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "orange.csv").write_text("id,a,b,Churn\n" + "1,2,3,yes\n4,5,6,no\n" * 2)
    (tmp_path / "orange_upsell.labels").write_text("1\n-1\n" * 2)

    def plan(**flags):
        job = make_job({"data": "orange.csv", "target": "churn"} | flags)
        with open_table(job) as table:
            return plan_job(job, table)

    return plan


def test_roles_take_the_table_s_own_names(plan):
    roles = plan(id="ID", drop="b", categorical="A", positive="YES").roles
    assert (roles.features, roles.targets, roles.id, roles.categorical) == (("a",), ("Churn",), "id", {"a"})


def test_each_target_gets_its_own_name_and_folder(plan, tmp_path):
    assert plan(labels="orange_upsell.labels", name="crm", out="m").destinations == {
        "Churn": Destination("crm-Churn", tmp_path / "m" / "Churn"),
        "upsell": Destination("crm-upsell", tmp_path / "m" / "upsell"),
    }
    assert plan(name="crm", out="m").destinations == {"Churn": Destination("crm", tmp_path / "m")}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"target": "chrun"}, "Did you mean 'Churn'"),
        ({"target": []}, "--target"),
        ({"drop": "churn"}, "two roles"),
        ({"positive": "maybe"}, "no class 'maybe'"),
        ({"name": "a/b"}, "The name 'a/b'"),
        ({"data": "nowhere.csv"}, "nowhere.csv"),
        ({"labels": "nowhere.labels"}, "nowhere.labels"),
    ],
)
def test_mistakes_are_refused_by_name(plan, flags, message):
    with pytest.raises(InputError, match=message):
        plan(**flags)
