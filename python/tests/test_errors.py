import pickle

import gpufeed as gf
import numpy as np
import pytest
from support import ROOT, script

FILES = ROOT / "tests/fixtures/formats/files"
TABLE = FILES / "table.arrow"

REFUSALS = [
    (lambda d: gf.open("absent.npy"), FileNotFoundError, "absent.npy.*check the path"),
    (lambda d: gf.open("absent-*.npy"), FileNotFoundError, "no file matches"),
    (lambda d: gf.open({"x": __file__}), ValueError, "test_errors.py"),
    (lambda d: gf.open(np.zeros(3)), TypeError, "name an array"),
    (lambda d: gf.open({}), ValueError, "at least one column"),
    (lambda d: gf.open({"x": 3}), ValueError, "single number"),
    (lambda d: gf.open({"x": np.zeros(0)}), ValueError, "0 rows"),
    (lambda d: gf.open({"x": np.array(["a"])}), TypeError, "not numbers"),
    (lambda d: gf.open({"x": [[1], [1, 2]]}), TypeError, "column 'x'"),
    (lambda d: gf.open({"x": np.ma.masked_equal([1, 2], 2)}), TypeError, "masked"),
    (lambda d: gf.open({"x": [1, 2], "y": [1]}), ValueError, "1 rows.*has 2"),
    (lambda d: gf.open(TABLE, pad=True), TypeError, "^pad: takes numbers"),
    (lambda d: gf.open(TABLE, pad={"ragged": True}), TypeError, "pad: takes numbers"),
    (lambda d: gf.open(TABLE, pad=-1), ValueError, "^pad: -1"),
    (lambda d: gf.open(TABLE, fill=np.True_, columns=["gaps"]), TypeError, "^fill: takes numbers"),
    (lambda d: gf.open(TABLE, fill={"gaps": True}), TypeError, "fill: is True for 'gaps'"),
    (lambda d: gf.open(TABLE, fill={"gaps": 2**53 + 1}), ValueError, "no value 9007199254740993"),
    (lambda d: gf.open(TABLE, seq_len=True), TypeError, "seq_len: takes numbers"),
    (lambda d: gf.open(TABLE, shape=(2, True)), TypeError, "shape: takes numbers"),
    (lambda d: gf.open(TABLE, schema={"gaps": ("float64", True)}), TypeError, "give numbers"),
    (lambda d: gf.open(FILES / "raw.bin", dtype=np.dtype(">f4")), ValueError, "big-endian"),
    (lambda d: gf.open(TABLE, vocabularies={"number": ["a"]}), ValueError, "^vocabularies: "),
    (lambda d: gf.open(FILES / "deflated.npz"), ValueError, r'convert\(".*npz", "deflated-npy"\)'),
    (lambda d: gf.Loader(d, True), TypeError, "batch_size: takes numbers"),
    (lambda d: d.select("z"), KeyError, "^there is no column 'z'; the columns are 'x', 'y'$"),
    (lambda d: d.slice(-1), ValueError, "start: -1"),
    (lambda d: d.split(2), ValueError, "between 0 and 1"),
    (lambda d: d.stats("x", axis=4), ValueError, "axis: is 4"),
    (lambda d: gf.Loader([1, 2]), TypeError, "gpufeed.open"),
    (lambda d: gf.Loader(d, 0), ValueError, "batch_size: is 0"),
    (lambda d: gf.Loader(d, -1), ValueError, "batch_size: -1"),
    (lambda d: gf.Loader(d, 2.5), TypeError, "batch_size: is 2.5"),
    (lambda d: gf.Loader(d, 8, shuffle="yes"), ValueError, "shuffle.*full, block"),
    (lambda d: gf.Loader(d, 8, device="tpu"), ValueError, "device.*cuda:N"),
    (lambda d: gf.Loader(d, 8, framework="mxnet"), ValueError, "torch, jax"),
    (lambda d: gf.Loader(d, 8, output=("x", "z")), KeyError, "no column 'z'"),
    (lambda d: gf.Loader(d, 8, memory_limit="lots"), ValueError, "memory_limit.*2GiB"),
    (lambda d: gf.Loader(d, 8, rank=2, world_size=2), ValueError, "ranks count from 0"),
    (lambda d: gf.Loader(d, 8, transforms=[gf.Scale(2)]), TypeError, "dict by column"),
    (lambda d: gf.Loader(d, 8, transforms={"x": abs}), TypeError, "training loop"),
    (lambda d: gf.Loader(d, 8, transforms={"x": gf.Normalize([1, 2], 1)}), ValueError, "shape"),
    (lambda d: len(gf.Loader(d, 8, memory_limit=10)), MemoryError, "memory_limit is 10 B"),
    (lambda d: len(gf.Loader(d, 8, device="cuda")), RuntimeError, "driver"),
    (lambda d: len(gf.Loader(d, 8, device="cuda", framework="numpy")), RuntimeError, "numpy"),
    (lambda d: gf.Loader(d, 8).load_state_dict({}), ValueError, "cannot resume"),
    (lambda d: gf.Loader(d, 8).load_state_dict(None), ValueError, "not a state_dict"),
    (lambda d: gf.Loader(d, 8).set_epoch(-1), ValueError, "epoch: -1"),
    (lambda d: gf.Writer("absent/out.npy", d), FileNotFoundError, "absent/out.npy"),
]


@pytest.mark.parametrize(("call", "builtin", "words"), REFUSALS, ids=[r[2] for r in REFUSALS])
def test_a_refusal_is_ours_and_pythons_and_says_why(data, call, builtin, words):
    with pytest.raises(builtin, match=words) as caught:
        call(data)
    assert isinstance(caught.value, gf.Error)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def resumed(data, other):
    gf.Loader(other, 8).load_state_dict(gf.Loader(data, 8).state_dict())


class Failing:
    shape, dtype = (20, 2), np.dtype("float64")

    def __len__(self):
        return 20

    def __getitem__(self, rows):
        if rows.stop > 5:
            raise KeyError(rows)
        return np.zeros((rows.stop - rows.start, 2))


ATTRIBUTES = [
    (lambda d: gf.open("absent.npy"), gf.FileError, {"path": "absent.npy"}),
    (lambda d: gf.open({"x": __file__}), gf.DataError, {"path": __file__, "column": None}),
    (lambda d: d.select("z"), gf.ColumnError, {"column": "z"}),
    (lambda d: d.lengths("y"), gf.DataError, {"column": "y", "path": None}),
    (lambda d: gf.concat([d, d.select("x")]), gf.DataError, {"column": "y"}),
    (lambda d: d.documents(0), gf.DataError, {"view": "pack"}),
    (lambda d: gf.Loader(d, 0), gf.SettingError, {"setting": "batch_size"}),
    (lambda d: gf.Loader(d, 2.5), gf.SettingError, {"setting": "batch_size"}),
    (
        lambda d: gf.open(TABLE, vocabularies={"number": ["a"]}),
        gf.SettingError,
        {"setting": "vocabularies"},
    ),
    (
        lambda d: len(gf.Loader(d, 8, memory_limit=10)),
        gf.MemoryLimitError,
        {"setting": "memory_limit", "allowed_bytes": 10},
    ),
    (
        lambda d: resumed(d, d.slice(0, 90)),
        gf.CheckpointError,
        {"what": "rows", "saved": "100", "found": "90"},
    ),
    (lambda d: resumed(d, d.select("x")), gf.CheckpointError, {"what": "column", "found": None}),
    (lambda d: gf.Loader(d, 8).load_state_dict({}), gf.CheckpointError, {"what": None}),
    (
        lambda d: gf.open({"x": Failing()}).slice(7).column("x"),
        gf.SourceError,
        {"row": 7},
    ),
]


@pytest.mark.parametrize(("call", "kind", "attributes"), ATTRIBUTES)
def test_an_errors_fields_are_attributes_that_survive_pickling(data, call, kind, attributes):
    with pytest.raises(kind) as caught:
        call(data)
    for error in [caught.value, pickle.loads(pickle.dumps(caught.value))]:
        assert {name: getattr(error, name) for name in attributes} == attributes


def test_a_memory_limit_of_the_bytes_that_were_needed_is_enough(data):
    with pytest.raises(gf.MemoryLimitError) as caught:
        len(gf.Loader(data, 8, memory_limit=10))
    assert len(gf.Loader(data, 8, memory_limit=caught.value.needed_bytes)) == 13


def test_the_reason_for_leaving_a_column_out_names_pythons_argument(tmp_path):
    data = gf.open(FILES / "train-*.tfrecord", index_folder=tmp_path)
    assert "`vocabularies`" in data.skipped["colour"]


def test_the_limit_on_open_files_is_named():
    code = f"""
        import resource
        gf.open({str(TABLE)!r})
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
        try:
            gf.open({str(TABLE)!r})
        except gf.FileError as error:
            print(error)
    """
    assert "`ulimit -n`" in script(code).stdout
