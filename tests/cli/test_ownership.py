"""A file is replaced or deleted only if we wrote it, for the same image, and it is unchanged."""

import shutil
from pathlib import Path

import pytest

import pam_seg as ps
from pam_seg.files.outputs import ownership

QUICK = "--boxes boxes.csv --no-overview --samples 0"
RELEASED = "segment a.png b.png --box 3,2,21,18 --no-overview --samples 4 -o out"


def contents(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*_*")}


@pytest.mark.parametrize("options", ["", "--resume"])
def test_a_corrected_mask_fails_alone_until_overwrite(run, discs, options):
    command = f"segment images -o out {QUICK} {options}"
    run(command)
    first = contents()
    Path("out/b_mask.png").write_bytes(b"corrected")
    Path("out/c_mask.png").unlink()
    (line,) = run(command, status=1).stderr.splitlines()
    assert "b_mask.png was not written by pam_seg, or has changed since" in line
    assert "pass --overwrite" in line
    assert contents() == first | {"b_mask.png": b"corrected"}
    run(f"{command} --overwrite")
    assert contents() == first


def test_other_peoples_files_survive(run, discs):
    Path("out").mkdir()
    theirs = [Path("out", name) for name in ("a_mask.png", "b_probability.tif", "summary.csv")]
    for path in theirs:
        path.write_text("mine")
    run(f"segment images/c.png -o out {QUICK}")
    result = run(f"segment images -o out {QUICK}", status=1)
    assert [line.count("--overwrite") for line in result.stderr.splitlines()] == [1, 1]
    assert [path.read_text() for path in theirs] == ["mine"] * 3
    assert len(list(Path("out").glob("*_mask.png"))) == 4
    run(f"segment images -o out {QUICK} --overwrite")
    assert [path.read_bytes() == b"mine" for path in theirs] == [False, True, False]


def test_notes_added_to_the_summary_survive(run, discs):
    run(f"segment images -o out {QUICK}")
    Path("out/summary.csv").write_bytes(notes := Path("out/summary.csv").read_bytes() + b"fine")
    assert "summary.csv" in run(f"segment images -o out {QUICK}", status=1).stderr
    assert Path("out/summary.csv").read_bytes() == notes


@pytest.mark.parametrize("place", ["images", "truth"])
def test_the_result_of_a_moved_image_is_still_its_own(run, refuse, discs, place):
    run(f"segment images/a.png -o out {QUICK}")
    before = contents()
    Path("images/a.png").rename("a.png")
    Path("images/b.png").replace(f"{place}/a.png")
    assert "a_mask.png was made from another" in refuse(f"segment {place}/a.png -o out {QUICK}")
    assert contents() == before
    Path("out").rename("moved")
    run(f"segment a.png -o moved {QUICK}")


def test_a_file_that_appears_during_the_work_is_kept(refuse, discs, monkeypatch):
    overview = ps.plots.overview

    def meanwhile(*arguments, **options):
        Path("out/a_mask.png").write_text("mine")
        return overview(*arguments, **options)

    monkeypatch.setattr(ps.plots, "overview", meanwhile)
    assert "a_mask.png" in refuse("segment images/a.png -o out --boxes boxes.csv --samples 0")
    assert contents() == {"a_mask.png": b"mine"}


def test_a_run_that_dies_between_two_files_can_be_repeated(run, refuse, discs, monkeypatch):
    command, replace = "segment images/a.png -o out --no-overview --samples 2 --box", Path.replace
    run(f"{command} 5,5,20,34")
    before = contents()

    def dying(path, target):
        if target.name == "a_mask.png":
            raise OSError("the plug was pulled")
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", dying)
        refuse(f"{command} 5,5,35,34")
    assert [contents()[name] == before[name] for name in sorted(before)] == [True, False]
    run(f"{command} 5,5,35,34")


def test_a_folder_that_cannot_be_written_is_found_before_the_work(refuse, discs, monkeypatch):
    def denied(dir):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(ownership, "TemporaryFile", denied)  # Permissions do not bind root.
    for command in "segment images -o out", "evaluate . -o out", "learn . -o out/m.json":
        assert "out (Permission denied)" in refuse(f"{command} --boxes boxes.csv")
    assert not list(Path("out").iterdir())


def test_learn_replaces_only_its_own_model(run, refuse, discs, monkeypatch):
    model = ps.fit(ps.files.read_examples(".").examples[:1], base=None)
    monkeypatch.setattr(ps.segmentation, "fit", lambda *_, **__: model)
    for name in "notes.txt", "notes_gaps.png":
        Path(name).write_text("mine")
        assert f"{name} was not written by pam_seg" in refuse("learn . -o notes.txt")
        assert Path(name).read_text() == "mine"
        Path("notes.txt").unlink(missing_ok=True)
    run("learn . -o notes.txt --overwrite")
    run("learn . -o notes.txt")
    for part in "images", "truth":
        shutil.copytree(part, f"other/{part}")
    assert "was made from another source" in refuse("learn other -o notes.txt")


def test_evaluate_deletes_only_its_own_chart(run, refuse, discs):
    command, chart = "evaluate . --boxes boxes.csv -o out --samples", Path("out/reliability.png")
    run(f"{command} 2")
    run(f"{command} 0")
    assert not chart.exists()
    chart.write_text("mine")
    run(f"{command} 0 --overwrite")
    assert "reliability.png" in refuse(f"{command} 2")
    assert chart.read_text() == "mine"


def test_write_result_follows_the_same_rule(discs, tmp_path):
    image = ps.files.read_image(tmp_path / "images/a.png")
    result = ps.segment(image.pixels, box=(slice(5, 34), slice(5, 35)), n_samples=0)
    for _ in range(2):
        mask = ps.files.write_result(result, image, tmp_path, overview=False)["mask"]
    mask.write_text("mine")
    with pytest.raises(FileExistsError, match="`overwrite=True`"):
        ps.files.write_result(result, image, tmp_path, overview=False)


@pytest.fixture
def released(run):
    """Bring in two images and the folder that release 0.1.0 wrote for them and a damaged one."""
    shutil.copytree(Path(__file__).parent / "fixtures/release_0_1", ".", dirs_exist_ok=True)


def test_a_folder_of_release_0_1_is_replaced_without_a_word(run, released):
    run(f"{RELEASED} --samples 0")
    assert sorted(contents()) == ["a_mask.png", "b_mask.png"]
    assert "bad.png" not in Path("out/summary.csv").read_text("utf-8-sig")


def test_a_folder_of_release_0_1_is_not_taken_for_current(run, released):
    assert "2 segmented, 0 up to date" in run(f"{RELEASED} --resume").stdout


@pytest.mark.parametrize("name", ["a_mask.png", "summary.csv"])
def test_edits_in_a_folder_of_release_0_1_survive(run, released, name):
    path = Path("out", name)
    path.write_bytes(
        edited := path.read_bytes().replace(b"pixels", b"checked") + b"\n" * ("_" in name)
    )
    (line,) = run(RELEASED, status=1).stderr.splitlines()
    assert name in line
    assert path.read_bytes() == edited
