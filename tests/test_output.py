"""What `run`, `train` and `seeds` do to a folder that already holds output, and the user's own work."""

import resource
import shutil
from collections import defaultdict
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from auvdock import BadInput, Problem, load, run, train, train_seeds, verify
from auvdock.cli.commands.run import command as run_command
from auvdock.codegen.digest import without_digest
from auvdock.design import Method
from auvdock.workflows import output, running, seeds
from cart import cart
from known_designs import in_this_process, project
from support import assert_refused, auvdock, copy_of

CHANGED = replace(project("pid"), problem=Problem(cart(timeout=9)))
GENERATED_C = ["cart/pid/cart_pid.c", "cart/pid/cart_pid.h", "cart/plant/cart_plant.c", "cart/plant/cart_plant.h"]


def stand_in(patch):
    in_this_process(patch)
    patch.setattr("auvdock.report.page.pictures", lambda *_: defaultdict(list))
    patch.setattr(seeds, "share_out", map)


@pytest.fixture(autouse=True)
def _known_designs(monkeypatch):
    stand_in(monkeypatch)


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    with pytest.MonkeyPatch.context() as patch:
        stand_in(patch)
        run(project("pid", "ddpg"), out, quick=True)
    return out


@pytest.fixture
def out(first_run):
    """An earlier run, with files of the user's at each level."""
    shutil.copytree(first_run, "out")
    for mine in ("notes.txt", "cart/notes.txt", "cart/pid/notes.txt", "cart/pid/build/main.o", "cart/plant/main.c"):
        Path("out", mine).parent.mkdir(exist_ok=True)
        Path("out", mine).write_text("mine")
    return Path("out")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def edit(path):
    Path(path).write_text("/* tuned at sea */\n" + Path(path).read_text())


@pytest.mark.parametrize(
    "mine", ["report.html", "report.json", "cart", "cart/pid/notes.txt", "cart/plant/cart_plant.c"]
)
def test_a_file_of_the_users_stops_the_run_before_any_work_even_with_replace(mine, monkeypatch):
    monkeypatch.setattr(running, "in_own_processes", pytest.fail)
    path = Path("out", mine)
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    before = contents("out")
    with pytest.raises(BadInput, match="out"):
        run(project("pid"), "out", replace=True)
    assert contents("out") == before


@pytest.mark.parametrize("name", GENERATED_C)
def test_edited_c_stops_the_run_before_any_work(name, out, monkeypatch):
    monkeypatch.setattr(running, "in_own_processes", pytest.fail)
    edit(out / name)
    before = contents(out)
    with pytest.raises(BadInput, match=f"{name} was edited.*--replace"):
        run(CHANGED, out)
    assert contents(out) == before


def test_replace_overwrites_edited_c_and_keeps_the_users_files(out):
    for name in GENERATED_C:
        edit(out / name)
    run(CHANGED, out, quick=True, replace=True)
    files = list(contents(out).values())
    assert not any(b"tuned at sea" in content for content in files if content)
    assert files.count(b"mine") == 5 and verify(out / "cart/pid").passed


def test_other_line_endings_are_not_an_edit(out):
    for name in GENERATED_C:
        (out / name).write_bytes((out / name).read_bytes().replace(b"\n", b"\r\n"))
    assert run(CHANGED, out, quick=True).passed and not list(out.rglob("*.bak*"))


def test_plant_c_from_before_digests_is_kept_if_it_differs(out):
    for path in (out / "cart/plant").glob("cart_plant.?"):
        path.write_text(without_digest(path.read_text()))
    edit(out / "cart/plant/cart_plant.c")
    run(project("pid"), out, quick=True)
    assert [path.name for path in out.rglob("*.bak*")] == ["cart_plant.c.bak"]
    assert "tuned at sea" in (out / "cart/plant/cart_plant.c.bak").read_text()


@pytest.mark.parametrize(
    ("make", "source"),
    [
        (lambda **options: train("pid", "kept", CHANGED, **options), "kept/cart_pid.c"),
        (lambda **options: train_seeds("pid", [0], CHANGED, "kept", runs=10, **options), "kept/seed-0/cart_pid.c"),
    ],
)
def test_train_and_seeds_refuse_edited_c_before_any_work_unless_told(make, source, monkeypatch):
    make()
    edit(source)
    with monkeypatch.context() as patch, pytest.raises(BadInput, match="--replace"):
        patch.setattr(Method, "design", pytest.fail)
        make()
    make(replace=True)
    assert "tuned at sea" not in Path(source).read_text()


def test_the_command_line_has_replace():
    train_motor = [
        "train",
        "pid",
        "--project",
        "dc_motor",
        "--preset",
        "paper",
        "--set",
        "printed=false",
        "--out",
        "pid",
    ]
    assert auvdock(*train_motor).returncode == 0
    edit("pid/dc_motor_pid.c")
    assert_refused(auvdock(*train_motor), "dc_motor_pid.c", "--replace")
    assert auvdock(*train_motor, "--replace").returncode == 0


def test_what_a_run_did_not_make_is_kept_and_marked_as_older(out, capsys, monkeypatch):
    (out / "auv").mkdir()
    copy_of("auv/pid", out).rename(out / "auv/pid")
    edit(out / "cart/ddpg/cart_ddpg.c")
    before = contents(out / "cart/ddpg") | contents(out / "auv/pid")
    monkeypatch.setattr(running, "load_project", lambda _: CHANGED)
    run_command("cart", quick=True, out=out)
    assert contents(out / "cart/ddpg") | contents(out / "auv/pid") == before
    assert sorted(out.rglob("*OLDER*")) == [out / "auv/pid.OLDER.txt", out / "cart/ddpg.OLDER.txt"]
    assert "Older, and not from this run: out/auv/pid, out/cart/ddpg" in capsys.readouterr().out
    assert "<code>auv/pid</code>, <code>cart/ddpg</code>" in (out / "report.html").read_text()

    monkeypatch.setattr(running, "load_project", lambda _: project("ddpg"))
    assert run("cart", out, quick=True, replace=True).older == ("auv/pid", "cart/pid")
    assert sorted(out.rglob("*OLDER*")) == [out / "auv/pid.OLDER.txt", out / "cart/pid.OLDER.txt"]


def test_the_bundle_of_a_kind_whose_design_now_fails_is_older(out):
    shutil.copytree(out / "cart/ddpg", out / "cart/dqn")
    (out / "cart/dqn/cart_ddpg.c").rename(out / "cart/dqn/cart_dqn.c")
    assert run(project("dqn"), out, quick=True).older == ("cart/ddpg", "cart/dqn", "cart/pid")


def test_a_shorter_sweep_marks_the_seeds_that_it_left():
    train_seeds("pid", range(3), project(), "kept", runs=10)
    assert train_seeds("pid", range(2), CHANGED, "kept", runs=10).older == ("kept/seed-2",)
    assert sorted(path.name for path in Path("kept").iterdir()) == ["seed-0", "seed-1", "seed-2", "seed-2.OLDER.txt"]


def changes_of_a_run(out, monkeypatch):
    """What a run that adds one kind, replaces one and leaves one is about to write."""
    with monkeypatch.context() as patch:
        changes = {}
        patch.setattr(output, "swap_in", changes.update)
        run(replace(CHANGED, controllers={"pid": {}, "parametric": {}}), out, quick=True)
    return changes


def test_a_full_disk_leaves_the_earlier_output_whole(out, monkeypatch):
    """The report is written last, and is made the only file that is too large."""
    most, limits = 10_000_000, resource.getrlimit(resource.RLIMIT_FSIZE)
    monkeypatch.setattr("auvdock.report.page.page", lambda *_: "x" * (most + 1))
    before = contents(out)
    resource.setrlimit(resource.RLIMIT_FSIZE, (most, limits[1]))
    try:
        for folder in (out, "new/out"):
            with pytest.raises(BadInput, match=r"report\.html could not be written \(File too large\)"):
                run(replace(CHANGED, controllers={"pid": {}, "parametric": {}}), folder, quick=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(out) == before and not Path("new").exists()


def test_a_disk_that_fills_during_the_work_is_no_verdict(out):
    before, limits = contents(out), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises((OSError, BadInput), match="File too large") as caught:
            run(CHANGED, out, quick=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "_make_all" in [entry.name for entry in caught.traceback] and contents(out) == before


def test_an_interruption_after_any_rename_leaves_the_earlier_output_whole(out, monkeypatch):
    before, changes, rename = contents(out), changes_of_a_run(out, monkeypatch), Path.rename
    assert contents(out) == before
    for last in count():
        renames = count()

        def rename_until_interrupted(source, target, last=last, renames=renames):
            rename(source, target)
            if next(renames) == last:
                if (out / "report.json").exists():  # what a power cut would leave
                    assert load(out / "cart/pid").fingerprint in (out / "report.json").read_text()
                raise KeyboardInterrupt

        monkeypatch.setattr(Path, "rename", rename_until_interrupted)
        try:
            output.swap_in(changes)
            break
        except KeyboardInterrupt:
            assert contents(out) == before
    assert last > len(changes) and load(out / "cart/pid").task.timeout == 9
    assert not list(out.rglob(".auvdock-*"))
