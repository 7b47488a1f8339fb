import codecs
import csv
import dataclasses
import errno
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import pam_seg as ps
from pam_seg.files import Inputs, segment_files
from pam_seg.files.batch.task import ImageTask

BOX = Inputs(box=(4, 4, 28, 24))


def draw(path, seed=0):
    y, x = np.indices((28, 32))
    noise = np.random.default_rng(seed).normal(0, 5 + 15 * seed, y.shape)
    Path(path).parent.mkdir(exist_ok=True)
    grey = 80 + 90 * (np.hypot(y - 14, x - 16) < 8) + noise
    Image.fromarray(grey.clip(0, 255).astype(np.uint8)).save(path)


def run(images="in", inputs=BOX, folder="out", **options):
    return segment_files(images, folder, inputs, **{"n_samples": 4, "overview": False} | options)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*_*")}


def summary():
    return list(csv.DictReader(Path("out/summary.csv").read_text("utf-8-sig").splitlines()))


@pytest.fixture(autouse=True)
def _three_images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("abc"):
        draw(f"in/{name}.png", seed)


def test_summary_puts_the_least_certain_first_and_keeps_names_as_text():
    Path("in/b.png").rename("in/=1+1.png")
    Path("in/bad.png").touch()
    Path("in/notes.txt").touch()
    Path("in/._a.png").touch()
    seen = []
    batch = run(progress=lambda done, total: seen.append((done, total)))
    *rows, failed = summary()
    assert {row["name"] for row in rows} == {"a", "'=1+1", "c"}
    expected = [float(row["expected_iou"]) for row in rows]
    assert expected == sorted(expected)
    assert expected == [report.expected_iou for report in batch.reports]
    assert failed["error"] == batch.failures[0].message
    assert seen[-1] == (4, 4)
    assert Path("out/summary.csv").read_bytes().startswith(codecs.BOM_UTF8)


def test_redoing_one_image_keeps_the_others_in_the_summary():
    run()
    shutil.copy("out/.pam-seg/b.json", "out/.pam-seg/.partial-of-a-killed-run.json")
    run("in/a.png", n_samples=0)
    assert [(row["name"], bool(row["area"])) for row in summary()][-1] == ("a", False)
    assert len(summary()) == 3
    assert not Path("out/a_probability.tif").exists()


def test_results_depend_neither_on_workers_nor_on_the_batch():
    run(folder="one", workers=1)
    run(folder="two", workers=2)
    for name in "cab":
        run(f"in/{name}.png", folder="alone")
    assert contents("one") == contents("two") == contents("alone")


def test_inputs_with_one_stem_never_share_an_output():
    for seed, name in enumerate(["in/a.jpg", "in/a_jpg.png", "more/B.png", "more/c.png"]):
        draw(name, seed)
    batch = run(["in", "more", "in/a.png"])
    assert len({report.name.lower() for report in batch.reports}) == len(batch.reports) == 7
    assert {"a_jpg", "in_c", "more_c"} < {report.name for report in batch.reports}


def test_a_later_run_does_not_take_another_images_outputs():
    draw("more/a.png", 2)
    run("in/a.png")
    before = contents("out")
    assert "was made from another source" in run("more/a.png").failures[0].message
    assert contents("out") == before


def test_an_input_is_never_overwritten():
    draw("in/a_mask.png")
    before = Path("in/a_mask.png").read_bytes()
    (failure,) = run(folder="in", overwrite=True).failures
    assert "a_mask.png is an input" in failure.message
    assert Path("in/a_mask.png").read_bytes() == before

    before = contents("in")
    assert run("in/b.png", Inputs(probability="in"), folder="in").failures
    assert contents("in") == before

    Path("in/summary.csv").write_text(table := "name,x0,y0,x1,y1\nb,4,4,28,24\nc,4,4,28,24\n")
    batch = run(["in/b.png", "in/c.png"], Inputs(boxes="in/summary.csv"), "in", overwrite=True)
    assert "summary.csv is an input" in batch.failures[0].message
    assert Path("in/summary.csv").read_text() == table


def test_outputs_and_hints_among_the_images_are_not_segmented():
    for name in "abc":
        Image.fromarray(np.pad(np.ones((4, 4), np.uint8), ((12, 12), (14, 14)))).save(
            f"in/{name}_scribbles.png"
        )
    for _ in range(2):
        batch = run(inputs=Inputs(scribbles="in"), folder="in")
        assert (len(batch.reports), batch.failures) == (3, [])


def redone(**options):
    batch = run(resume=True, **options)
    assert not batch.failures
    return {report.name for report in batch.reports if not report.skipped}


def test_resume_skips_only_what_is_current():
    assert redone() == set("abc")
    assert redone() == set()
    draw("in/a.png", 1)
    Path("out/b_mask.png").unlink()
    assert redone(overwrite=True) == set("ab")
    Path("out/.pam-seg/c.json").write_text("{")
    assert redone() == set("c")
    for change in (
        {"rng": 1},
        {"n_samples": 2},
        {"inputs": dataclasses.replace(BOX, spacing=(1, 2))},
    ):
        assert redone(images="in/a.png", **change) == redone(images="in/a.png") == {"a"}


def test_resume_sees_other_hints_and_another_model():
    marks = np.zeros((28, 32), np.uint8)
    marks[14, 16] = 1
    np.save("marks.npy", marks)
    options = {"images": "in/a.png", "inputs": Inputs(scribbles="marks.npy")}
    assert (redone(**options), redone(**options)) == ({"a"}, set())
    stamp = Path("marks.npy").stat()
    np.save("marks.npy", np.roll(marks, 1))
    os.utime("marks.npy", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert redone(**options) == {"a"}
    other = ps.Model.default("trimap")
    assert redone(**options, model=other) == {"a"}
    assert redone(**options, model=other) == set()
    assert redone(**options) == {"a"}


def test_resume_sees_every_file_of_a_series():
    planes = [np.asarray(Image.open(f"in/{name}.png")) for name in "ab"]
    parts = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="z{z}.ome.tif">urn:uuid:{z}</UUID></TiffData>'
        for z in range(2)
    )
    sizes = 'SizeX="32" SizeY="28" SizeZ="2" SizeC="1" SizeT="1"'
    pixels = f'<Pixels DimensionOrder="XYZCT" Type="uint8" {sizes}>{parts}</Pixels>'

    def write(z, plane):
        xml = f'<?xml version="1.0"?><OME UUID="urn:uuid:{z}"><Image>{pixels}</Image></OME>'
        tifffile.imwrite(f"z{z}.ome.tif", plane, description=xml, metadata=None)

    write(0, planes[0]), write(1, planes[0])
    options = {"images": "z0.ome.tif", "inputs": Inputs(box=(4, 4, 28, 24, 0, 2))}
    assert (redone(**options), redone(**options)) == ({"z0"}, set())
    write(1, planes[1])
    assert redone(**options) == {"z0"}
    Path("z1.ome.tif").unlink()
    assert "only 1 of its 2 planes" in run(resume=True, **options).failures[0].message


def test_messages_name_keywords_and_not_options():
    with pytest.raises(ValueError, match="`scribbles=`") as caught:
        run(inputs=Inputs())
    assert "--" not in str(caught.value)
    assert (
        "`scribble_values=(FG, BG)`" in run(inputs=Inputs(scribbles="in/a.png")).failures[0].message
    )


def test_a_full_disk_leaves_the_earlier_outputs_whole(monkeypatch):
    run("in/a.png")
    shutil.copytree("out", "before")
    save = Image.Image.save

    def fill_disk(picture, path, **options):
        if picture.mode != "F":
            return save(picture, path, **options)
        Path(path).write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Image.Image, "save", fill_disk)
    assert "No space left" in run("in/a.png", Inputs(box=(4, 4, 16, 16))).failures[0].message
    assert contents("out") == contents("before")
    assert not list(Path("out").glob(".partial*"))


@pytest.mark.parametrize(("fitting", "cores_each"), [(1, 3), (3, 1)])
def test_images_that_cannot_share_the_memory_share_no_time(monkeypatch, fitting, cores_each):
    together, calls, real = threading.Barrier(fitting, timeout=20), [], ImageTask.run

    def watched(self, workers):
        together.wait()
        calls.append((threading.get_ident(), workers))
        return real(self, workers)

    monkeypatch.setattr(ImageTask, "run", watched)
    monkeypatch.setattr("pam_seg._util.memory.affordable_workers", lambda *_: fitting)
    assert not run(workers=3).failures
    assert len({thread for thread, _ in calls}) == fitting
    assert {workers for _, workers in calls} == {cores_each}


def test_a_task_that_kills_its_worker_fails_alone():
    class SharedWorker(ThreadPoolExecutor):
        """Loses the tasks that it got at once with b."""

        submitted = 0

        def submit(self, function, task):
            self.submitted += 1
            dies = self.submitted <= 2 or task.image.stem == "b"
            return super().submit((lambda _: 1 / 0) if dies else function, task)

    with SharedWorker(1) as executor:
        batch = run(executor=executor)
    assert {report.name for report in batch.reports} == {"a", "c"}
    assert [failure.image.name for failure in batch.failures] == ["b.png"]
