"""A bucket gives the rows that a disk does, whatever the network does."""

import itertools
import json
from types import SimpleNamespace

import gpufeed as gf
import numpy as np
import pytest
from bucket_formats import FORMATS, write_all
from support import ROOT, numbered, rows_of, script

pytestmark = [pytest.mark.buckets, pytest.mark.frameworks]

FAULTS = ["throttled", "server_errors", "timeouts", "cut_connections"]


@pytest.fixture(scope="module")
def copies(s3, tmp_path_factory):
    root = tmp_path_factory.mktemp("formats")
    write_all(root)
    for path in (ROOT / "tests/fixtures/formats/ragged").glob("documents.*"):
        (root / path.name).write_bytes(path.read_bytes())
    return SimpleNamespace(disk=root, bucket=s3.upload(root, "formats"))


def opened(root, form, tmp_path, options=None):
    pattern, settings = FORMATS[form]
    return gf.open(f"{root}/{pattern}", index_folder=tmp_path, storage_options=options, **settings)


def loader(data, **settings):
    cuts = {"image": [gf.CenterCrop(2)]} if "image" in data.schema else None
    size = min(32, len(data) // 6 or 1)
    return gf.Loader(data, size, seed=5, transforms=cuts, framework="numpy", **settings)


def values(batches):
    return [{name: column.tolist() for name, column in batch.items()} for batch in batches]


@pytest.mark.parametrize("form", FORMATS)
def test_every_shuffle_rank_and_resume_gives_the_rows_of_a_disk(s3, copies, tmp_path, form):
    near = opened(copies.disk, form, tmp_path)
    far = opened(copies.bucket, form, tmp_path, s3.options)
    shuffles = [False, True, "full", "block", "chunk"]
    for shuffle, (rank, world) in itertools.product(shuffles, [(0, 1), (2, 3)]):
        settings = {"shuffle": shuffle, "rank": rank, "world_size": world}
        if shuffle in ("block", "chunk"):
            settings |= {"block_rows": 16, "lanes": 6}
        with loader(near, **settings) as first:
            expected = values(first)
            assert len(expected) > 1
            later = iter(first)
            next(later)
            state, rest = first.state_dict(), values(later)
        with loader(far, **settings) as second:
            assert values(second) == expected, settings
            assert second.report().network.bytes > 0
        with loader(far, **settings) as resumed:
            resumed.load_state_dict(state)
            assert values(resumed) == rest, settings


@pytest.mark.parametrize("form", ["npz", "parquet", "gzipped tfrecord", "tar", "photos"])
def test_formats_open_and_load_through_faults(proxy, copies, tmp_path, form):
    expected = values(loader(opened(copies.disk, form, tmp_path), shuffle=True))
    proxy.set(throttled=0.1, server_errors=0.1, timeouts=0.02, cut_connections=0.1)
    data = opened(copies.bucket, form, tmp_path, proxy.options | {"timeout": 0.5})
    assert values(loader(data, shuffle=True)) == expected
    counts = proxy.set()
    assert sum(counts[name] for name in FAULTS) > 0


@pytest.fixture(scope="module")
def shards(s3, tmp_path_factory):
    """The pattern of 8,000 numbered rows in 200 objects."""
    root, columns = tmp_path_factory.mktemp("shards"), numbered(8000, 64)
    for number in range(200):
        np.savez(root / f"{number}.npz", **{k: it[40 * number :][:40] for k, it in columns.items()})
    return s3.upload(root, "shards") + "/*.npz"


def test_with_each_fault_in_a_twentieth_of_requests_each_row_arrives_once(proxy, shards):
    data = gf.open(shards, storage_options=proxy.options | {"timeout": 1})
    proxy.set(**dict.fromkeys(FAULTS, 0.05))
    with gf.Loader(data, 100, shuffle="block", framework="numpy") as faulty:
        assert sorted(rows_of(faulty)) == list(range(8000))
        network = faulty.report().network
    injected = proxy.set()
    assert network.retries == sum(getattr(network, name) for name in FAULTS)
    assert network.requests > network.retries
    for name in FAULTS:
        assert injected[name] > 0 and getattr(network, name) > 0, name
    # Those of the next epoch may have been on their way, and a busy machine can be silent too.
    for name in "throttled", "server_errors", "cut_connections":
        assert getattr(network, name) <= injected[name], name


@pytest.mark.parametrize("change", ["changed", "deleted"])
@pytest.mark.parametrize("is_signed", [False, True])
def test_an_object_that_changes_in_mid_run_is_an_error(s3, change, is_signed):
    rows, key = np.arange(8 << 20, dtype=np.int32), f"{change}-{is_signed}.raw"
    address = s3.upload(rows.tobytes(), key)
    address = s3.signed(f"data/{key}") if is_signed else address
    data = gf.open({"y": address}, dtype="int32", shape=1024, storage_options=s3.options)
    loader = gf.Loader(data, 64, memory_limit="24MiB", threads=1, framework="numpy")
    assert loader.report().plan.host_bytes <= 24 << 20
    batches = iter(loader)
    seen = [next(batches)["y"].copy()]
    if change == "changed":
        s3.upload((-rows).tobytes(), key)
    else:
        s3.send("DELETE", f"data/{key}")
    with pytest.raises(gf.DataError, match=f"{key}: has changed or been deleted since it was"):
        for batch in batches:
            seen.append(batch["y"].copy())
    seen = np.concatenate(seen).ravel()
    assert (seen == rows[: len(seen)]).all()


def test_a_photo_that_cannot_be_fetched_is_not_taken_for_a_damaged_one(s3, copies):
    data = gf.open(s3.upload(copies.disk / "photos", "changing"), storage_options=s3.options)
    s3.upload(copies.disk / "photos/1/1.png", "changing/0/0.png")
    with pytest.raises(gf.DataError, match="0.png: has changed"):
        values(loader(data, on_damaged="zeros"))


def test_closing_and_ctrl_c_return_while_the_server_is_silent(proxy, shards):
    code = f"""
        import signal, threading, seaweed
        proxy = seaweed.Proxy({proxy.port})
        data = gf.open({shards!r}, storage_options=proxy.options | {{"timeout": 3600}})
        signal.signal(signal.SIGINT, signal.default_int_handler)

        def interrupt():
            while not proxy.set(timeouts=1)["timeouts"]:
                time.sleep(0.05)
            os.kill(os.getpid(), signal.SIGINT)

        def wait_for(work):
            proxy.set(timeouts=1)
            threading.Thread(target=interrupt).start()
            try:
                work()
            except KeyboardInterrupt:
                print("stopped")

        for shuffle in False, "full", "chunk":
            loader = gf.Loader(data, 100, shuffle=shuffle, framework="numpy")
            wait_for(lambda: next(iter(loader)))
            loader.close()
            assert not threads()
        wait_for(lambda: data.column("y"))
        # Nor does the interpreter wait at its end.
        left = gf.Loader(data, 100, framework="numpy")
        wait_for(lambda: next(iter(left)))
    """
    assert script(code, timeout=120).stdout == "stopped\n" * 5


def test_forked_children_read_what_their_parent_is_reading(proxy, shards):
    code = f"""
        options = {json.dumps(proxy.options | {"timeout": 3600})}
        data = gf.open({shards!r}, storage_options=options).slice(0, 800)
        batches = iter(gf.Loader(data, 10, framework="numpy"))
        rows, children = rows_of([next(batches)]), []
        for rank in range(2):
            if (child := os.fork()) == 0:
                own = gf.Loader(data, 400, rank=rank, world_size=2, framework="numpy")
                assert len(set(rows_of(own))) == 400
                assert data.column("y").tolist() == list(range(800))
                again = gf.open({shards.replace("*", "0")!r}, storage_options=options)
                assert again.column("y").tolist() == list(range(40))
                sys.exit(0)
            children.append(child)
        assert [os.waitpid(child, 0)[1] for child in children] == [0, 0]
        assert rows + rows_of(batches) == data.column("y").tolist() == list(range(800))
    """
    script(code, timeout=120)


@pytest.mark.simulated
@pytest.mark.usefixtures("simulated")
def test_a_gpu_gets_the_rows_streamed_and_resident(s3, copies, tmp_path):
    code = f"""
        data = gf.open("{copies.bucket}/*.parquet", columns=["x", "y"], storage_options={s3.options})
        for resident in False, True:
            with gf.Writer(f"{{resident}}.npy", 600) as writer:
                for batch in gf.Loader(data, 200, shuffle=True, device="cuda", resident=resident):
                    writer.write(batch["x"], batch["y"])
            assert (np.load(f"{{resident}}.npy") == numbered(600, 64)["x"]).all()
    """
    script(code, cwd=tmp_path)
