"""`reach shop connect` and `reach shop upgrade`."""

import tomllib
from importlib.resources import files
from typing import get_args

import pytest
import tomlkit
from typer.testing import CliRunner

from reach_agents import ReachError
from reach_agents.project import load_config
from reach_fulfillment.commands import app
from reach_fulfillment.connections import Name, connect
from reach_fulfillment.project.merges import merge
from reach_fulfillment.project.upgrades import upgrade
from tests.support.mocks import shopify
from tests.support.shops import edit

PACKAGE = files("reach_fulfillment")
TEMPLATE = (PACKAGE / "template/reach.toml").read_text()
RELEASED, AFTER_SALES = (
    (PACKAGE / "project/released.toml").read_text().split("# From the after-sales fragment.")
)


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "reach.toml").write_text(TEMPLATE)
    return tmp_path / "reach.toml"


def comments(text):
    return {line for line in text.splitlines() if line.startswith("#")}


@pytest.mark.parametrize("name", get_args(Name))
def test_connecting_keeps_comments_and_says_what_to_set(file, name):
    result = CliRunner().invoke(app, ["connect", name])
    assert (result.exit_code, ".env" in result.output) == (0, True)
    assert comments(file.read_text()) > comments(TEMPLATE)


def test_connecting_again_keeps_later_edits(file):
    connect(file.parent, "shopify")
    edit(file, {'rate = "10/s"': 'rate = "2/s"', '"shopify.*", "stock.check"': '"shopify.*"'})
    edited = file.read_text()
    assert connect(file.parent, "shopify") == []
    assert file.read_text() == edited


@pytest.mark.parametrize("names", [("email", "shopify"), ("shopify", "email"), ("shopify",)])
def test_either_the_store_or_the_email_agent_mails_the_customer(file, names):
    for name in names:
        connect(file.parent, name)
    mails = load_config(file.parent).agents["shopify"].env["STORE_MAILS_CUSTOMER"]
    assert mails == ("no" if "email" in names else "yes")


def test_a_result_that_is_not_valid_is_not_written(file):
    file.write_text(
        text := f'{TEMPLATE}\n[tools."smtp.send"]\nkind = "http"\nurl = "https://a.b"\n'
    )
    with pytest.raises(ReachError, match=r"unchanged.*smtp\.send"):
        connect(file.parent, "email")
    assert (file.read_text(), list(file.parent.iterdir())) == (text, [file])


def test_lists_are_united_and_other_values_overwritten():
    own = '[a]  # mine\nlist = ["x"]  # why\nn = 1\nenv = { k = "v" }\n\n# next\n[z]\n'
    addition = '[a]\nlist = ["y", "x"]\nn = 2\nenv = { j = "w" }\nm = 0\n\n# new\n[b]\nn = 3\n'
    assert merge(own, addition).text == (
        '[a]  # mine\nlist = ["x", "y"]  # why\nn = 2\nenv = { k = "v", j = "w" }\nm = 0\n\n'
        "# next\n[z]\n\n# new\n[b]\nn = 3\n"
    )


def covers(upgraded, template):
    if isinstance(template, dict):
        return all(key in upgraded and covers(upgraded[key], template[key]) for key in template)
    if isinstance(template, list):
        return all(
            each in upgraded or f"{each}".split(".")[0] + ".*" in upgraded for each in template
        )
    return upgraded == template


@pytest.mark.parametrize("after_sales", [False, True])
def test_a_released_project_gains_all_of_the_template_once(file, after_sales):
    fragment = (PACKAGE / "template/after-sales/setup.toml").read_text() if after_sales else ""
    file.write_text(RELEASED + AFTER_SALES * after_sales)
    output = CliRunner().invoke(app, ["upgrade"]).output
    assert "workflows.order.states.planned" in output
    assert "reach up" in output
    assert "built-in" not in output
    assert ("after-sales" in load_config(file.parent).agents) == after_sales
    assert covers(tomllib.loads(text := file.read_text()), tomllib.loads(TEMPLATE + fragment))
    assert upgrade(file.parent).changes == []
    assert file.read_text() == text


def test_an_upgrade_gives_back_no_grant_that_the_owner_narrowed(file):
    narrow = '"orders.get", { tool = "orders.repeat", when = "user.admin" }'
    file.write_text(RELEASED + AFTER_SALES.replace('"orders.*"', narrow))
    upgrade(file.parent)
    grants = load_config(file.parent).agents["after-sales"].may_call
    about_orders = [(each.tool, bool(each.when)) for each in grants if "orders" in each.tool]
    assert about_orders == [("orders.get", False), ("orders.repeat", True)]


def test_an_upgrade_leaves_what_the_owner_changed_or_removed(file):
    own = tomlkit.parse(RELEASED)
    del own["triggers"]["low_stock"], own["agents"]["exceptions"]
    own["agents"]["parser"]["env"]["TZ"] = "Asia/Shanghai"
    own["agents"]["parser"]["may_call"].remove("model.*")
    own["workflows"]["order"]["waits"] = {"backordered": ["po.arrived"]}
    own["workflows"]["order"]["waits"]["exception"] = "boss.said"
    own["tools"]["stock.reserve"] = {"kind": "http", "url": "https://wms.example.com/reserve"}
    file.write_text(own.as_string())
    by_hand = " ".join(upgrade(file.parent).by_hand)
    config = load_config(file.parent)
    assert ("low_stock" in config.triggers, "exceptions" in config.agents) == (False, False)
    assert config.agents["parser"].env == {"TZ": "Asia/Shanghai"}
    assert "model.*" not in [grant.tool for grant in config.agents["parser"].may_call]
    waits = config.workflows["order"].waits
    assert (waits["backordered"], waits["held"]) == (["po.arrived"], ["order.released"])
    assert config.tools["stock.reserve"].kind == "http"
    assert "stock.dispatch is the built-in one, unlike your stock.reserve" in by_hand


@pytest.mark.parametrize("own", ['"a"', '["a"]'])
@pytest.mark.parametrize("new", ['"b"', '["b"]'])
def test_waits_are_united_however_they_are_written(own, new):
    merged = merge(f"[w]\nwaits = {{ s = {own} }}\n", f"[w.waits]\ns = {new}\n", base={})
    assert tomllib.loads(merged.text) == {"w": {"waits": {"s": ["a", "b"]}}}


@pytest.mark.skipif(not shopify.ADMIN_SCHEMA.exists(), reason="needs `make shopify-schema`")
def test_every_query_is_valid_in_shopifys_own_schema(file):
    connect(file.parent, "shopify")
    tools = [t for name, t in load_config(file.parent).tools.items() if name.startswith("shopify.")]
    assert [shopify.faults_in(tool.graphql) for tool in tools] == [[]] * 6
    assert not shopify.faults_in("{ shop { name } }")
    assert shopify.faults_in("{ shop { nickname } }")
