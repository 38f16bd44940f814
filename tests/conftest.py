import pytest

from optional_tools import blamed_in, missing


def pytest_collection_modifyitems(items):
    for item in items:
        if lacking := [tool for mark in item.iter_markers("needs") for tool in mark.args if tool in missing()]:
            item.add_marker(pytest.mark.skip(reason=f"missing: {', '.join(lacking)}"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and call.excinfo and (lacking := blamed_in(str(call.excinfo.value))):
        reason = f"missing: {', '.join(lacking)}"
        report.outcome, report.longrepr = "skipped", (str(item.path), item.location[1] + 1, reason)
    return report


@pytest.fixture(autouse=True)
def _work_in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
