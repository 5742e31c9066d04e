import json
import os

import gpufeed as gf
import numpy as np
import pytest
from support import PROGRAMS, python, rows_of, script, torchrun

SRUN = {"SLURM_JOB_ID": 9, "SLURM_PROCID": 2, "SLURM_NTASKS": 8, "SLURM_STEP_NUM_TASKS": 4}
TORCHRUN = {"RANK": 1, "WORLD_SIZE": 3, "LOCAL_RANK": 1}
SHELL = SRUN | {"SLURM_PROCID": 0, "SLURM_PTY_PORT": 40000}
OPEN_MPI = {"OMPI_COMM_WORLD_RANK": 1, "OMPI_COMM_WORLD_SIZE": 5}
MPICH = {"PMI_RANK": 3, "PMI_SIZE": 6, "MPI_LOCALRANKID": 0}


@pytest.fixture
def launch(monkeypatch):
    return lambda variables: [monkeypatch.setenv(k, str(v)) for k, v in variables.items()]


@pytest.mark.parametrize(
    ("variables", "arguments", "rank", "world_size"),
    [
        (TORCHRUN, {}, 1, 3),
        (SRUN, {}, 2, 4),
        (SRUN | TORCHRUN, {}, 1, 3),
        (SRUN | OPEN_MPI, {}, 1, 5),
        (SHELL | MPICH, {}, 3, 6),
        (SHELL, {}, 0, 1),
        (SHELL | {"PMI_RANK": 0, "PMI_SIZE": 4}, {}, 0, 1),
        (SHELL | {"SLURM_PROCID": 2}, {}, 2, 4),
        (SHELL | {"SLURM_TASK_PID": os.getpid()}, {}, 0, 4),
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


@pytest.mark.parametrize(
    ("variables", "arguments", "words"),
    [
        (TORCHRUN, "", "1/3 of the rows, as rank 1 of 3 (from RANK and WORLD_SIZE)"),
        (SHELL, "", "all rows"),
        (TORCHRUN, "rank=1, world_size=3", None),
        ({}, "", None),
    ],
)
def test_an_inferred_share_is_said_once(launch, variables, arguments, words):
    launch(variables)
    code = f"for _ in range(2): list(gf.Loader(gf.open(numbered(24)), 2, {arguments}))"
    lines = script(code).stderr.splitlines()
    assert [words in line for line in lines] == [True] if words else lines == []


@pytest.mark.frameworks
def test_ranks_that_differ_are_caught_and_none_waits(tmp_path):
    torchrun(2, PROGRAMS / "differing.py", cwd=tmp_path)
    assert (tmp_path / "passed").exists()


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
def test_jax_processes_find_their_places_and_the_later_notices_another_seed():
    places = python(PROGRAMS / "jax_ranks.py").stdout.split()[-2:]
    assert places in (["!0/2", "1/2"], ["0/2", "!1/2"])
