"""From an address to shards: patterns, folders, photos and shared indexes, against the same on disk."""

import json
import os
import pathlib
import pickle
import re
import shutil
import signal
import socket
import threading
import traceback
import uuid
import warnings

import gpufeed as gf
import numpy as np
import pytest
from seaweed import BUCKET, KEY, PUBLIC, READER_KEY, SECRET, call
from support import ROOT, numbered, python

pytestmark = pytest.mark.buckets

FORMATS = ROOT / "tests/fixtures/formats"


def fresh():
    return uuid.uuid4().hex


def save_numbered(root, names):
    """Each file has one row, which is its place among the names."""
    for number, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(root / name, np.array([number]))


def outcome(root, pattern="", **options):
    """The columns and the warnings, or the error, with no word of where the data is."""
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        try:
            data = gf.open(f"{root}/{pattern}", **options)
        except (gf.DataError, OSError) as error:
            return type(error), re.sub(
                "'|; check the (path|address).*", "", str(error).replace(str(root), "")
            )
    columns = {
        name: [file.removeprefix(str(root)) for file in data.file_names(range(len(data)))]
        if field.is_encoded
        else (data.column(name).tolist(), data.vocabulary(name))
        for name, field in data.schema.items()
    }
    return columns, [str(warning.message).replace(str(root), "") for warning in heard]


def test_patterns_match_what_they_match_on_a_disk(s3, tmp_path):
    names = ["p-10", "p-2", "p-1", ".p-3", "q r", "a/x", "a/.h/x", "a/b/x", "a/b/c/y", "a-b/x"]
    save_numbered(tmp_path, [*names, "run[1]/x", "run1/x", "{a,b}", "é/x"])
    address = s3.upload(tmp_path, fresh())
    patterns = {
        "*.npy": [2, 1, 0, 4, 12],
        "p-?.npy": [2, 1],
        "p-[!1].npy": [1],
        ".*.npy": [3],
        "a/**/*.npy": [8, 7, 5],
        "**/y.npy": [8],
        "a*/x.npy": [9, 5],
        "*/b/x.npy": [7],
        "p-{2..1}.npy": [1, 2],
        "{é,a}/*.npy": [13, 5],
        "{a,a-b}/{x,x}*.npy": None,
        "run[1]/*.npy": [10],
        "run[0-9]/*.npy": [11],
        "{a,b}.npy": [12],
        "p-{1..99999999999}.npy": None,
        "z*.npy": None,
        "a**": None,
        "[.npy": None,
    }
    for pattern, rows in patterns.items():
        found = outcome(address, pattern, storage_options=s3.options)
        assert found == outcome(tmp_path, pattern), pattern
        assert rows == (None if isinstance(found[0], type) else next(iter(found[0].values()))[0]), (
            pattern
        )
    for pattern in ["a*/", "{run1,a}", "a"]:
        found = outcome(address, pattern, storage_options=s3.options)
        assert found == outcome(tmp_path, pattern) and "x" in found[0], pattern


@pytest.mark.parametrize("form", ["glob", "braces", "list"])
def test_many_shards_take_one_request_each_and_those_overlap(s3, proxy, tmp_path, form):
    save_numbered(tmp_path, [f"part-{number:03}" for number in range(100)])
    address = s3.upload(tmp_path, fresh())
    source = {
        "glob": f"{address}/part-*.npy",
        "braces": f"{address}/part-{{000..099}}.npy",
        "list": [f"{address}/part-{number:03}.npy" for number in range(100)],
    }[form]
    proxy.set(latency=0.1)
    data = gf.open(source, storage_options=proxy.options)
    counts = proxy.set()
    assert counts["requests"] <= 102 and counts["most_in_flight"] > 8
    assert data.column("data").tolist() == list(range(100))


def test_only_globs_and_folders_need_the_right_to_list(s3, tmp_path):
    save_numbered(tmp_path, ["p-0", "p-1"])
    for name in "megatron.bin", "megatron.idx":
        shutil.copy(FORMATS / "files" / name, tmp_path)
    address, reader = s3.upload(tmp_path, fresh()), s3.options | {"key": READER_KEY}
    for name, options in [("p-1.npy", {}), ("p-{0..1}.npy", {}), ("megatron", {"seq_len": 2})]:
        found = outcome(address, name, storage_options=reader, **options)
        assert found == outcome(tmp_path, name, **options) and isinstance(found[0], dict)
    for name in "p-*.npy", "":
        with pytest.raises(PermissionError, match="denied"):
            gf.open(f"{address}/{name}", storage_options=reader)


@pytest.fixture
def converted(tmp_path):
    for name, words in [("one", ["cat", "dog"]), ("two", ["eel", "cat"])]:
        rows = "".join(f"{number},{word}\n" for number, word in enumerate(words * 2))
        (tmp_path / f"{name}.csv").write_text(f"age,pet\n{rows}")
        gf.convert(tmp_path / f"{name}.csv", tmp_path / "all" / name)
        (tmp_path / "all" / name / "files.json").write_text(json.dumps([name] * 4))
    return tmp_path / "all"


def test_converted_folders_keep_their_words_and_names(s3, converted):
    key = fresh()
    expected = outcome(converted, "{two,one}/")
    assert expected[0]["pet"][1] == ["cat", "eel", "dog"]
    for root in s3.upload(converted, key, PUBLIC), f"{s3.url}/{PUBLIC}/{key}":
        options = {"storage_options": s3.options if root.startswith("s3") else None}
        assert outcome(root, "{two,one}/", **options) == expected
        assert gf.open(f"{root}/{{two,one}}/", **options).file_names([3, 4]) == ["two", "one"]


def test_saved_folders_and_megatrons_prefix_open(s3):
    key = fresh()
    address = s3.upload(FORMATS / "files", key, PUBLIC)
    for name, options in [("hf/train/", {}), ("hf/", {}), ("megatron", {"seq_len": 2})]:
        expected = outcome(FORMATS / "files", name, **options)
        assert isinstance(expected[0], dict) or "several splits" in expected[1]
        assert outcome(address, name, storage_options=s3.options, **options) == expected
        assert outcome(f"{s3.url}/{PUBLIC}/{key}", name, **options) == expected


def test_a_web_server_says_why_it_cannot_glob(s3):
    for name in "part-*.npy", "folder/":
        with pytest.raises(gf.DataError, match="does not list its files.*braces"):
            gf.open(f"{s3.url}/{PUBLIC}/{name}")


def test_photos_have_the_rows_labels_and_warnings_of_a_disk(s3, proxy, tmp_path):
    from PIL import Image

    names = [
        "cat/10",
        "cat/2",
        "cat/in/1",
        "cat-b/é",
        "dog/A",
        "dog/a",
        "dog/.h",
        ".old/1",
        "loose",
    ]
    names = [f"train/{name}" for name in names] + ["val/dog/1"]
    for number, name in enumerate(names):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4), (number,) * 3).save(tmp_path / f"{name}.png")
    address = s3.upload(tmp_path, fresh())
    for pattern in ["train", "val", "", "train/cat", "train/*/*.png"]:
        found = outcome(address, pattern, storage_options=s3.options)
        assert found == outcome(tmp_path, pattern), pattern
    assert "differ in the class" in outcome(tmp_path, "val")[1][0]

    proxy.set()
    with pytest.warns(RuntimeWarning):
        data = gf.open(f"{address}/train/", storage_options=proxy.options)
    assert proxy.set()["requests"] == 4, "one listing of the root, and one of each class"
    [batch] = gf.Loader(data, 6, transforms={"image": gf.CenterCrop(2)}, framework="numpy")
    assert batch["image"][:, 0, 0, 0].tolist() == [0, 1, 2, 3, 4, 5]
    assert proxy.set()["requests"] == 6, "what is fetched ahead is not fetched again"

    mixed = gf.open(
        [tmp_path / "val/dog/1.png", f"{address}/train/cat/2.png"] * 2, storage_options=s3.options
    )
    [batch] = gf.Loader(mixed, 4, transforms={"image": gf.CenterCrop(2)}, framework="numpy")
    assert batch["image"][:, 0, 0, 0].tolist() == [9, 1, 9, 1]


def test_record_indexes_are_shared_through_the_bucket(s3, proxy, tmp_path):
    for number in range(5):
        shutil.copy(FORMATS / "files/train-2.tfrecord", tmp_path / f"{number}.tfrecord")
    address, folder = s3.upload(tmp_path, fresh()), fresh()
    options = {"index_folder": f"s3://{PUBLIC}/{folder}", "storage_options": proxy.options}
    expected = outcome(tmp_path, "*.tfrecord", index_folder=tmp_path / "index")
    assert outcome(address, "*.tfrecord", **options) == expected

    def indexes():
        listing = call(s3.port, "GET", f"/{PUBLIC}?prefix={folder}/")[1].decode()
        return re.findall("<Key>(.*?)</Key>", listing)

    assert len(indexes()) == 5
    proxy.set()
    with warnings.catch_warnings(action="ignore"):
        gf.open(f"{address}/*.tfrecord", **options)
    assert proxy.set()["requests"] <= 1 + 3 * 5, "a shard's head, and finding and reading its index"

    s3.upload(b"damaged", indexes()[0], PUBLIC)
    assert outcome(address, "{0..4}.tfrecord", **options) == expected
    assert len(indexes()) == 5 and s3.send("GET", f"{PUBLIC}/{indexes()[0]}") != b"damaged"

    s3.upload(FORMATS / "files/train-3.tfrecord", f"{address.split('/')[-1]}/0.tfrecord")
    shutil.copy(FORMATS / "files/train-3.tfrecord", tmp_path / "0.tfrecord")
    changed = outcome(tmp_path, "*.tfrecord", index_folder=tmp_path / "index")
    assert outcome(address, "*.tfrecord", **options) == changed != expected


def test_an_index_folder_that_cannot_be_written_says_so(s3):
    address = s3.upload(FORMATS / "files/train-2.tfrecord", fresh(), PUBLIC)
    options = {"endpoint_url": s3.url, "anon": True}
    with pytest.raises(gf.DataError, match="cannot keep record indexes"):
        gf.open(address, index_folder=f"s3://{PUBLIC}/index", storage_options=options)


def test_addresses_survive_pathlib_and_pickling(s3, folder, monkeypatch):
    address = s3.upload(folder, fresh())
    options = {"key": KEY, "secret": SECRET, "anon": False, "timeout": 30, "token": None}
    options["client_kwargs"] = {"endpoint_url": s3.url}
    x, y = pathlib.Path(address) / "x.npy", f"{address}/[y].npy"
    for source in pathlib.Path(address), [address], {"x": x, "y": [y], "z": np.zeros(100)}:
        data = gf.open(source, storage_options=options)
        with monkeypatch.context() as patch:
            patch.chdir("/")
            again = pickle.loads(pickle.dumps(data))
        assert (again.column("x") == numbered(100)["x"]).all()
        assert again.column("y").tolist() == list(range(100))


def test_a_signed_address_opens_and_its_signature_is_never_shown(s3, folder):
    key = fresh()
    s3.upload(folder, key)
    s3.upload(b"a,b\n1,2\n", f"{key}/table.csv")
    x, y, table, absent = (
        s3.signed(f"{BUCKET}/{key}/{name}") for name in ["x.npy", "y.npy", "table.csv", "no.npy"]
    )
    assert list(gf.open(y).schema) == ["y"]
    assert gf.open({"x": x, "y": y}).column("y").tolist() == list(range(100))
    shown = [python("-m", "gpufeed", "info", "--json", f"a={x}", y).stdout]
    inline = f"s3://{KEY}:{SECRET}@{BUCKET}/{key}/x.npy"
    for source in table, absent, [x, x], [x, y], x + "0", inline, x.replace("http", "ftp"):
        with pytest.raises((gf.DataError, OSError)) as caught:
            gf.open(source, storage_options=s3.options if source is inline else None)
        shown.append(f"{caught.value} {caught.value!r} {getattr(caught.value, 'filename', '')}")
    assert all(key in text for text in shown[1:])
    assert "copy it to a disk" in shown[1]
    assert not re.search(f"X-Amz|{KEY}|{SECRET}", "".join(shown))


def test_storage_options_are_never_shown(s3, folder):
    address = s3.upload(folder, fresh())
    flags = [f"--storage-option={key}={value}" for key, value in s3.options.items()]
    runs = [
        python("-m", "gpufeed", "info", "--json", address, *flags),
        python("-m", "gpufeed", "bench", "--json", "--epochs", "1", address, *flags),
        python("-m", "gpufeed", "info", address, *flags, "--storage-option", SECRET, status=1),
    ]
    assert json.loads(runs[0].stdout)["rows"] == 100
    shown = [run.stdout + run.stderr for run in runs]
    for options in {"secret": [SECRET]}, [SECRET], {"secrt": SECRET, **s3.options}:
        with pytest.raises((gf.ArgumentError, gf.SettingError), match="storage_options") as caught:
            gf.open(address, storage_options=options)
        shown += traceback.format_exception(caught.value)
    assert SECRET not in "".join(shown)


@pytest.mark.parametrize("name", ["x.npy", "x-{0..9}.npy"])
def test_ctrl_c_ends_an_opening_while_the_server_is_silent(name):
    with socket.create_server(("127.0.0.1", 0)) as server:
        held = []

        def interrupt():
            held.append(server.accept()[0])
            os.kill(os.getpid(), signal.SIGINT)

        thread = threading.Thread(target=interrupt)
        thread.start()
        address = f"http://127.0.0.1:{server.getsockname()[1]}/{name}"
        with pytest.raises(KeyboardInterrupt):
            gf.open(address, storage_options={"timeout": 3600})
        thread.join()
        held[0].close()


def test_convert_and_a_writer_take_local_paths(folder):
    address = "http://127.0.0.1:9/out"
    for attempt in (
        lambda: gf.convert(address, folder / "out"),
        lambda: gf.convert(folder / "x.npy", address),
        lambda: gf.Writer(address, 1),
    ):
        with pytest.raises(gf.DataError, match="is an address.*takes local paths"):
            attempt()


def test_a_folder_of_parquet_opens_as_on_a_disk(s3, tmp_path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pa.table({"y": range(12), "year": [10, 2, 9] * 4})
    pq.write_to_dataset(table, tmp_path / "table", partition_cols=["year"])
    (tmp_path / "table/_SUCCESS").touch()
    for split in "train", "test":
        pq.write_table(table, tmp_path / f"{split}-0.parquet")
    address = s3.upload(tmp_path, fresh())
    assert outcome(tmp_path, "table")[0]["y"][0] == [1, 4, 7, 10, 2, 5, 8, 11, 0, 3, 6, 9]
    assert "several splits" in outcome(tmp_path)[1]
    for name in "table", "":
        assert outcome(address, name, storage_options=s3.options) == outcome(tmp_path, name)
