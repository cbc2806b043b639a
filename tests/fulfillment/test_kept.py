import pytest

from reach_fulfillment import kept as cache


@pytest.fixture
def made():
    return []


@pytest.fixture
def table(made, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "user_cache_path", lambda name: tmp_path / name)

    @cache.kept
    def towns(country):
        made.append(country)
        return {country: len(made)}

    return towns


def test_each_table_is_made_once(table, made):
    assert [table("GB"), table("FR"), table("GB")] == [{"GB": 1}, {"FR": 2}, {"GB": 1}]


def test_a_damaged_file_is_replaced(table, tmp_path):
    table("GB")
    [file] = (tmp_path / "agent-reach/tables").iterdir()
    file.write_bytes(file.read_bytes()[:-3])
    assert [table("GB"), table("GB")] == [{"GB": 2}, {"GB": 2}]


def test_other_code_or_data_makes_its_own(table, monkeypatch):
    table("GB")
    monkeypatch.setattr(cache, "_origin", lambda _: b"a later release")
    assert table("GB") == {"GB": 2}


def test_another_users_file_is_not_read(table, monkeypatch):
    table("GB")
    monkeypatch.setattr(cache.os, "geteuid", lambda: -1)
    assert table("GB") == {"GB": 2}


def test_a_folder_that_cannot_be_written_only_costs_time(table, tmp_path):
    (tmp_path / "agent-reach").write_text("not a folder")
    assert [table("GB"), table("GB")] == [{"GB": 1}, {"GB": 2}]
