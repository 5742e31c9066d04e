import json

import gpufeed as gf
import numpy as np
import pytest
from support import PROGRAMS, python, rows_of, torchrun

SRUN = {"SLURM_JOB_ID": 9, "SLURM_PROCID": 2, "SLURM_NTASKS": 8, "SLURM_STEP_NUM_TASKS": 4}
TORCHRUN = {"RANK": 1, "WORLD_SIZE": 3, "LOCAL_RANK": 1}


@pytest.fixture
def launch(monkeypatch):
    return lambda variables: [monkeypatch.setenv(k, str(v)) for k, v in variables.items()]


@pytest.mark.parametrize(
    ("variables", "arguments", "rank", "world_size"),
    [
        (TORCHRUN, {}, 1, 3),
        (SRUN, {}, 2, 4),
        (SRUN | TORCHRUN, {}, 1, 3),
        ({"SLURM_JOB_ID": 9, "SLURM_PROCID": 0, "SLURM_NTASKS": 8}, {}, 0, 1),
        (TORCHRUN, {"rank": 0, "world_size": 1}, 0, 1),
        (TORCHRUN, {"rank": 2}, 2, 3),
        ({"RANK": 5}, {"rank": 1, "world_size": 2}, 1, 2),
    ],
)
def test_the_place_is_found_at_first_use(data, launch, variables, arguments, rank, world_size):
    loader = gf.Loader(data, 8, **arguments)
    launch(variables)
    assert rows_of(loader) == list(range(rank, 100, world_size))
    assert (loader.rank, loader.world_size) == (rank, world_size)


@pytest.mark.parametrize(
    ("variables", "arguments", "words"),
    [
        ({"RANK": 1}, {}, "WORLD_SIZE is not"),
        ({"WORLD_SIZE": 2}, {}, "RANK is not"),
        ({"RANK": "one", "WORLD_SIZE": 2}, {}, "RANK: is 'one'"),
        ({}, {"world_size": 2}, "give rank as well"),
    ],
)
def test_half_a_place_is_refused(data, launch, variables, arguments, words):
    launch(variables)
    with pytest.raises(gf.SettingError, match=words):
        len(gf.Loader(data, 8, **arguments))


def test_a_later_disagreement_is_refused(data, launch, tmp_path):
    loader = gf.Loader(data, 8)
    assert len(loader) == 13
    with (
        pytest.raises(gf.SettingError, match="rank 1 of 3"),
        gf.Writer(tmp_path / "o", 1) as writer,
    ):
        launch(TORCHRUN)
        writer.write([0], [0])
    with pytest.raises(gf.SettingError, match="began as rank 0 of 1.*now rank 1 of 3"):
        next(iter(loader))


@pytest.mark.frameworks
def test_three_ranks_killed_in_mid_epoch_resume_on_two(tmp_path):
    killed = torchrun(3, PROGRAMS / "resume.py", cwd=tmp_path, status=1)
    assert "SIGKILL" in killed.stderr
    before = json.loads((tmp_path / "saved.json").read_text())
    assert before["loader"]["epoch"] == 1 and 1003 < len(before["rows"]) < 2006
    torchrun(2, PROGRAMS / "resume.py", cwd=tmp_path)
    rows = json.loads((tmp_path / "saved.json").read_text())["rows"]
    assert sorted(rows[:1003]) == sorted(rows[1003:]) == list(range(1003))


@pytest.mark.frameworks
@pytest.mark.parametrize("strategy", ["auto", "ddp_spawn", "ddp_fork"])
def test_a_loader_built_before_lightning_starts_its_ranks(tmp_path, strategy):
    python(PROGRAMS / "two_devices.py", strategy, cwd=tmp_path)
    shares = [np.load(tmp_path / f"rows-{rank}.npy").tolist() for rank in (0, 1)]
    assert all(shares) and sorted(shares[0] + shares[1]) == list(range(101))


@pytest.mark.frameworks
def test_jax_processes_find_their_places():
    assert sorted(python(PROGRAMS / "jax_ranks.py").stdout.split()[-2:]) == ["0/2", "1/2"]
