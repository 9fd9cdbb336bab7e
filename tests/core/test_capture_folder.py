"""The folder of captures, and the limit on log lines."""

import logging
import os
import subprocess
import sys
import threading

import pytest

from glm_plugin.hosts import capture_folder, throttle
from glm_plugin.hosts.capture_folder import CaptureFolder
from glm_plugin.hosts.throttle import BURST, ThrottledLog, quoted

LOGGER = logging.getLogger("test")


def saved(path, *captures):
    folder = CaptureFolder(str(path), LOGGER)
    files = [folder.save(data) for data in captures]
    folder.close()
    return files


def test_only_the_owner_can_read_a_capture_whatever_the_umask(tmp_path):
    umask = os.umask(0)
    try:
        (file,) = saved(tmp_path / "new", b"{}")
    finally:
        os.umask(umask)
    assert list(file.parent.iterdir()) == [file] and file.read_bytes() == b"{}"
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)


@pytest.mark.parametrize(("limit", "value"), [("MAX_FILES", 3), ("MAX_FOLDER_BYTES", 35)])
def test_the_newest_are_kept_and_other_files_are_left_alone(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(capture_folder, limit, value)
    other = tmp_path / "capture-of-mine.json"
    other.write_bytes(b"x" * 100)
    files = saved(tmp_path, *[b"0123456789"] * 10)
    assert set(tmp_path.iterdir()) == {other, *sorted(files)[-3:]}


def test_the_bound_holds_for_several_processes(tmp_path):
    program = (
        "import logging, sys; from glm_plugin.hosts import capture_folder as module; module.MAX_FILES = 20\n"
        "folder = module.CaptureFolder(sys.argv[1], logging.getLogger())\n"
        "for _ in range(300): folder.save(b'{}')"
    )
    processes = [subprocess.Popen([sys.executable, "-c", program, tmp_path]) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"{}"] * 20


def test_a_bad_folder_is_logged(tmp_path, caplog):
    (tmp_path / "file").touch()
    saved(tmp_path / "file" / "folder", b"{}")
    CaptureFolder(str(tmp_path / "file" / "folder"), LOGGER).announce()
    assert caplog.text.count("GLM_PLUGIN_CAPTURE): Not a directory") == 2


def test_a_write_that_runs_out_of_room_is_logged_and_leaves_nothing(tmp_path):
    program = (
        "import logging, resource, sys; from glm_plugin.hosts.capture_folder import CaptureFolder\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
        "folder = CaptureFolder(sys.argv[1], logging.getLogger())\n"
        "folder.save(b'x' * 1000); folder.save(b'{}')"
    )
    result = subprocess.run(
        [sys.executable, "-c", program, tmp_path], capture_output=True, text=True, check=True
    )
    assert "File too large" in result.stderr and [file.read_bytes() for file in tmp_path.iterdir()] == [b"{}"]


def test_a_stalled_disk_drops_captures_and_holds_up_nobody(tmp_path, monkeypatch, caplog):
    disk = threading.Event()
    monkeypatch.setattr(capture_folder, "_write_whole", lambda *_: disk.wait())
    monkeypatch.setattr(capture_folder, "MAX_WAITING_BYTES", 25)
    folder = CaptureFolder(str(tmp_path), LOGGER)
    files = [folder.save(b"0123456789") for _ in range(3)]
    disk.set()
    folder.close()
    assert [file is not None for file in files] == [True, True, False] and "was dropped" in caplog.text


def test_lines_past_the_rate_are_dropped_and_counted(monkeypatch, caplog):
    clock = [0.0]
    monkeypatch.setattr(throttle.time, "monotonic", lambda: clock[0])
    log = ThrottledLog(LOGGER)
    assert sum(log.warn("100%s") for _ in range(BURST + 5)) == BURST
    clock[0] += 1
    assert [log.warn("next"), log.warn("next")] == [True, False]
    assert caplog.messages[-2:] == ["glm-plugin: 100%s", "glm-plugin: next (5 such lines dropped)"]


def test_a_clients_text_stays_on_its_line():
    assert quoted("a\n\x1b\u2028\ud800" + "b" * 500, 8) == r"'a\n\x1b\u2028\ud800bbb'..."
