"""A stored file is believed only if it is what was written, and removed only if nobody needs it."""

import shutil
import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gaitray.jobs.checkpoints import StoredCheckpoints
from gaitray.results.folder import OutputFolder
from gaitray.store import DamagedError, Output, Store
from tests.helpers import perform, planned, predictions, stored, write_study

OUTPUT = Output({"values": np.arange(6, dtype=np.float32), "classes": np.arange(2)}, {"n": [1, 2]})


@settings(max_examples=400)
@given(st.integers(0, 10**6), st.integers(0, 7))
def test_no_changed_bit_changes_what_is_read(tmp_path_factory, place, bit):
    store = Store(tmp_path_factory.getbasetemp() / "bits")
    store.save("key", OUTPUT)
    [file] = (tmp_path_factory.getbasetemp() / "bits").rglob("*.safetensors")
    data = bytearray(file.read_bytes())
    data[place % len(data)] ^= 1 << bit
    file.write_bytes(data)
    if store.has("key"):  # the bit was padding, or the format's number
        found = store.load("key")
        assert found.notes == OUTPUT.notes
        np.testing.assert_equal(found.arrays, OUTPUT.arrays)
    else:
        with pytest.raises(DamagedError):
            store.load("key")


def change_last_byte(data):
    return data[:-1] + bytes([data[-1] ^ 1])


@pytest.mark.parametrize(
    "damage",
    [change_last_byte, lambda data: data.replace(b'notes":"{', b'notes":"['), lambda _: b""],
)
def test_damaged_files_are_made_again(tmp_path, damage):
    study = write_study(tmp_path)
    perform(study)
    before, plan = predictions(tmp_path / "out"), planned(study)[0]
    score = next(job for job in plan.jobs.values() if job.kind == "score")
    for file in stored(tmp_path / "out"):
        if file.stem in (score.key, score.fit.key):
            file.write_bytes(damage(file.read_bytes()))
    assert [job.key for job in perform(study)[1]] == [score.fit.key, score.key]
    pd.testing.assert_frame_equal(predictions(tmp_path / "out"), before)


def test_a_file_under_another_jobs_name_is_not_believed(tmp_path):
    Store(tmp_path).save("key1", OUTPUT)
    shutil.copy(tmp_path / "v1/ke/key1.safetensors", tmp_path / "v1/ke/key2.safetensors")
    assert Store(tmp_path).intact(["key1", "key2", "key3"]) == ["key1"]


def test_a_finished_job_that_the_disk_shows_late_is_waited_for(tmp_path):
    threading.Timer(0.3, Store(tmp_path).save, ["key", OUTPUT]).start()
    assert Store(tmp_path).load("key").notes == OUTPUT.notes


def test_a_fit_killed_at_four_fifths_repeats_only_what_followed_its_checkpoint(
    tmp_path, monkeypatch
):
    cnn = {"epochs": 10, "width": 2, "dense": 4, "augmented_copies": 0}
    plan, progress = planned(write_study(tmp_path, backbones=[{"cnn": cnn}]))
    fit, shares = next(iter(plan.jobs.values())), []

    monkeypatch.setattr(StoredCheckpoints, "due", lambda _: len(shares) == 20)  # of 30 steps

    def run(store, kill_at=2.0):
        def watch(share):
            shares.append(share)
            if share >= kill_at:
                raise KeyboardInterrupt

        shares.clear()
        runner = plan.job_runner(store)
        runner.on_progress = watch
        runner.run(fit)
        return store.load(fit.key)

    whole = run(Store(tmp_path / "undisturbed"))
    with pytest.raises(KeyboardInterrupt):
        run(progress.store, kill_at=0.8)
    resumed = run(progress.store)
    assert 0.65 < shares[0] <= 0.8 and list(progress.store.jobs()) == [fit.key]
    np.testing.assert_equal(resumed.arrays, whole.arrays)
    assert resumed.notes["curves"] == whole.notes["curves"] and whole.notes["curves"]["loss"]


def test_a_folder_and_its_copy_are_two_users_of_an_outside_store(tmp_path):
    study = write_study(tmp_path)
    inside, outside = (planned(study, store=s)[1].index for s in (None, tmp_path / "shared"))
    with OutputFolder(tmp_path / "out").claimed():
        shutil.copytree(tmp_path / "out", tmp_path / "copy")
    folders = [OutputFolder(tmp_path / name) for name in ("out", "copy")]
    assert [len({f.user_of(index) for f in folders}) for index in (inside, outside)] == [1, 2]
