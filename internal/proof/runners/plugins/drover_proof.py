"""A pytest plugin that writes one line of JSON for each test, and the lines that ran if asked."""

import json
import os
import sys
import threading

import pytest

SETTINGS = json.loads(os.environ["DROVER_PYTEST"])
RAN = {path: set() for path in SETTINGS["cover"] or []}


def write(**fields):
    with open(SETTINGS["report"], "a", encoding="utf-8") as report:
        report.write(json.dumps(fields) + "\n")


def trace(frame, event, _):
    lines = RAN.get(frame.f_code.co_filename)
    if lines is None:
        return None
    if event == "line":
        lines.add(frame.f_lineno)
    return trace


if RAN:
    threading.settrace(trace)
    sys.settrace(trace)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    file, name = str(item.fspath), item.nodeid.partition("::")[2]
    message = call.excinfo.exconly() if call.excinfo else ""
    if report.skipped or hasattr(report, "wasxfail"):
        write(file=file, name=name, status="skipped", message=message)
    elif report.failed and call.when == "teardown":
        write(file=file, status="broken", message=message)
    elif report.failed:
        asserted = call.when == "call" and call.excinfo and call.excinfo.errisinstance((AssertionError, pytest.fail.Exception))
        write(file=file, name=name, status="failed" if asserted and "Timeout" not in message[:20] else "crashed", message=message)
    elif call.when == "call":
        write(file=file, name=name, status="passed")


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector):
    report = (yield).get_result()
    if report.failed:
        write(file=str(collector.fspath), status="broken", message=report.longreprtext.strip().rpartition("\n")[2].lstrip("E "))


def pytest_sessionfinish(session):
    # An editable install can make a test load the user's checkout in place of this side.
    foreign = tuple(path + os.sep for path in SETTINGS["foreign"] or [])
    for module in list(sys.modules.values()):
        path = getattr(module, "__dict__", {}).get("__file__")
        own = (SETTINGS["top"] + os.sep, os.path.dirname(__file__), sys.prefix + os.sep, sys.base_prefix + os.sep)
        if isinstance(path, str) and path.startswith(foreign) and not path.startswith(own):
            write(status="broken", message=f"the tests loaded {path}, which is another checkout's source")
            break
    if RAN:
        with open(os.path.join(SETTINGS["coverage"], f"{os.getpid()}.info"), "w", encoding="utf-8") as lcov:
            for path, lines in RAN.items():
                lcov.write(f"SF:{path}\n" + "".join(f"DA:{line},1\n" for line in lines))
    if not hasattr(session.config, "workerinput"):
        write(status="end")
