import grimp

# Import-linter can only forbid what it is told of. This is all that is allowed.
WITHOUT_IO = """
__future__ collections contextlib dataclasses datetime decimal difflib functools json math operator
itertools orjson pydantic random re typing reach_runtime.redaction
"""


def test_the_domain_imports_nothing_that_could_do_io():
    packages = ("reach_core", "reach_contracts", "reach_runtime")
    graph = grimp.build_graph(*packages, include_external_packages=True, cache_dir=None)
    imported = {
        name
        for module in graph.find_descendants("reach_core.domain")
        for name in graph.find_modules_directly_imported_by(module)
        if not name.startswith(("reach_core.domain", "reach_contracts"))
    }
    assert imported <= set(WITHOUT_IO.split())
