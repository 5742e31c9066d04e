import gpufeed as gf
import numpy as np
import pytest
from support import numbered, script, threads


def test_ranks_fill_one_file_that_numpy_reads(data, tmp_path):
    path, named = tmp_path / "out.npy", []
    for rank in range(3):
        place = {"rank": rank, "world_size": 3}
        assert not path.exists()
        with gf.Writer(path, data, **place) as writer:
            for batch in gf.Loader(data, 8, shuffle=True, index="row", **place):
                writer.write(np.asarray(batch["x"])[:, ::-1], batch["row"])
        named.append(writer.close())
    assert named == [False, False, True] and list(tmp_path.iterdir()) == [path]
    assert (np.load(path) == numbered(100)["x"][:, ::-1]).all()


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", ">i4", "u8", "f2", "f8", "c8"])
def test_values_are_taken_as_they_are_at_the_call(tmp_path, dtype):
    reused = np.zeros((1, 2, 2), dtype)
    with gf.Writer(tmp_path / "out.npy", 20) as writer:
        for row in range(20):
            reused[:] = row
            writer.write(reused, [row])
    result = np.load(tmp_path / "out.npy")
    assert result.dtype.name == reused.dtype.name and result.shape == (20, 2, 2)
    assert (result[:, 1, 1] == np.arange(20).astype(dtype)).all()


def test_an_unfinished_result_gets_no_name(tmp_path):
    path = tmp_path / "out.npy"
    with pytest.raises(ZeroDivisionError), gf.Writer(path, 1) as writer:
        writer.write([1.0], [0])
        raise ZeroDivisionError
    assert list(tmp_path.iterdir()) == [] and "gpufeed-write" not in threads()
    with pytest.raises(gf.StateError, match="closed"):
        writer.write([1.0], [0])
    with pytest.raises(gf.DataError, match="1 of its 2 rows"), gf.Writer(path, 2) as writer:
        writer.write([1.0], [0])
    assert not path.exists() and np.load(tmp_path / "out.npy.partial").tolist() == [1, 0]


def test_swapped_arguments_and_negative_rows_are_refused(tmp_path):
    with pytest.raises(gf.DataError, match="number -1"), gf.Writer(tmp_path / "o.npy", 2) as writer:
        with pytest.raises(gf.DataError, match="results, then the batch's index"):
            writer.write([0, 1], np.ones((2, 3)))
        writer.write([1.0], [-1])


@pytest.mark.parametrize(
    ("variables", "count"),
    [
        ({"TORCHELASTIC_RUN_ID": "none"}, "TORCHELASTIC_RESTART_COUNT"),
        ({"TORCHELASTIC_RUN_ID": "job", "LOCAL_WORLD_SIZE": "2"}, "TORCHELASTIC_RESTART_COUNT"),
        ({"SLURM_JOB_ID": "7"}, "SLURM_RESTART_COUNT"),
        ({"SLURM_JOB_ID": "7", "SLURM_STEP_NUM_TASKS": "2"}, "SLURM_STEP_ID"),
    ],
)
def test_a_restart_does_not_merge_the_last_attempts_part(tmp_path, monkeypatch, variables, count):
    def attempt(number, rank):
        for name, value in (variables | {"WORLD_SIZE": "2", count: str(number)}).items():
            monkeypatch.setenv(name, value)
        with gf.Writer(tmp_path / "out.npy", 2, rank=rank, world_size=2) as writer:
            writer.write([number], [rank])
        return writer.close()

    assert [attempt(0, 1), attempt(1, 0), attempt(1, 1)] == [False, False, True]
    assert np.load(tmp_path / "out.npy").tolist() == [1, 1]


def test_another_process_is_refused_until_the_writer_is_gone(tmp_path):
    with gf.Writer(tmp_path / "out.npy", 1) as writer:
        assert "another Writer" in script("gf.Writer('out.npy', 1)", cwd=tmp_path, status=1).stderr
        writer.write([1], [0])
    script("writer = gf.Writer('out.npy', 1); os._exit(0)", cwd=tmp_path)
    assert np.load(tmp_path / "out.npy").tolist() == [1]
    with gf.Writer(tmp_path / "out.npy", 1) as writer:
        writer.write([2], [0])
    assert list(tmp_path.iterdir()) == [tmp_path / "out.npy"]
