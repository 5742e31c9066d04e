"""Descriptors, mappings and scratch memory stay within their limits, and the log says why."""

import logging
from pathlib import Path

import gpufeed as gf
import numpy as np
import pytest
from support import numbered, rows_of, script


def test_the_log_has_each_choice_with_its_reason(folder, caplog):
    with caplog.at_level(logging.DEBUG, "gpufeed"):
        rows_of(gf.Loader(gf.open(folder), 16, shuffle=True, io="read", framework="numpy"))
    assert "held, because it is costly to read" in caplog.text
    assert "because it was asked for" in caplog.text


def test_shards_stay_open_until_the_loader_closes(tmp_path):
    def open_shards():
        return sum(link.resolve().parent == tmp_path for link in Path("/proc/self/fd").iterdir())

    for shard in range(64):
        np.save(tmp_path / f"{shard}.npy", np.zeros((20, 1024), "f4"))
    data = gf.open(str(tmp_path / "*.npy"))
    before = open_shards()
    with gf.Loader(data, 16, shuffle="full", io="read", memory_limit="2MiB", threads=1) as loader:
        assert sum(1 for _ in loader) == 80
        assert open_shards() - before == 64
    assert open_shards() == before


def test_there_may_be_more_shards_than_mappings(tmp_path):
    for name, array in numbered(2).items():
        np.save(tmp_path / f"{name}.npy", array)
    code = """
        shards = 33_000  # Two columns of them pass Linux's default of 65,530 mappings.
        for name in "xy":
            content = open(f"{name}.npy", "rb").read()
            for shard in range(shards):
                with open(f"{name}-{shard}.npy", "wb") as file:
                    file.write(content)
        data = gf.open({"x": "x-*.npy", "y": "y-*.npy"})
        rows = rows_of(gf.Loader(data, 999, shuffle="block", framework="numpy"))
        assert (len(rows), sum(rows)) == (2 * shards, shards)
    """
    script(code, cwd=tmp_path)


@pytest.mark.frameworks
def test_long_records_do_not_take_scratch_memory_past_the_limit(tmp_path):
    from tfrecord import TFRecordWriter

    writer = TFRecordWriter(str(tmp_path / "part"))
    for length in [1000] * 2000 + [6 << 20]:
        writer.write({"y": (1, "int"), "photo": (b"\xff" * length, "byte")})
    writer.close()
    with (tmp_path / "a.tfrecord").open("wb") as file:
        file.writelines([(tmp_path / "part").read_bytes()] * 32)
    code = """
        def anonymous_kib():
            return int(open("/proc/self/status").read().partition("RssAnon:")[2].split()[0])

        data = gf.open("a.tfrecord", columns=["y"], index_folder="index")
        before = anonymous_kib()
        with gf.Loader(data, 1024, shuffle="block", threads=1, memory_limit="64MiB") as loader:
            print(max(anonymous_kib() for _ in loader) - before)
    """
    assert int(script(code, cwd=tmp_path).stdout) < 64 << 10
    (tmp_path / "a.tfrecord").unlink()


@pytest.mark.parametrize(("limit", "name"), [("RLIMIT_AS", "-v"), ("RLIMIT_DATA", "-d")])
def test_a_limit_on_the_process_is_an_error_that_names_it(limit, name):
    result = script(f"""
        import resource

        class Zeros:
            dtype = np.dtype("u1")

            def __init__(self, *shape):
                self.shape = shape

            def __getitem__(self, rows):
                return np.zeros((rows.stop - rows.start, *self.shape[1:]), "u1")

        def show(use):
            try:
                use()
            except gf.MemoryLimitError as error:
                print(error)

        huge, wide = gf.open({{"x": Zeros(10**10)}}), gf.open({{"x": Zeros(10**7, 3000)}})
        resource.setrlimit(resource.{limit}, (1500 << 20,) * 2)
        show(lambda: gf.Loader(huge, 2 * 10**8, prefetch=1).peek())
        show(lambda: list(gf.Loader(wide, 256, threads=2)))
        show(lambda: list(gf.Loader(wide, 256, threads=2, memory_limit="1TB")))
        # What others take after the plan is made leaves the loader short too.
        batches = iter(gf.Loader(wide, 4096, threads=2))
        next(batches)
        taken = np.empty(700 << 20, "u1")
        show(lambda: list(batches))
        del batches, taken
        show(lambda: gf.open({{"x": Zeros(1, 3 * 10**7)}}).stats("x"))
    """)
    *lines, stats = result.stdout.splitlines()
    assert len(lines) == 4 and all(f"ulimit {name}" in line for line in lines), lines
    assert "pooled" in stats or f"ulimit {name}" in stats
