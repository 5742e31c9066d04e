import json

import pytest
from support import PROGRAMS, python, script

pytestmark = [pytest.mark.simulated, pytest.mark.usefixtures("simulated")]


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    "scene", ["another_stream", "after_the_loader", "as_torch", "as_jax", "written"]
)
def test_a_slow_consumer_that_lets_go_early_sees_its_batches(scene, seed, monkeypatch, tmp_path):
    monkeypatch.setenv("GPUFEED_SIM", json.dumps({"seed": seed}))
    python(PROGRAMS / "consumer.py", scene, cwd=tmp_path)


def test_that_consumer_would_race_without_the_fence():
    assert "gpufeed-sim:" in python(PROGRAMS / "consumer.py", "unfenced", status=1).stderr


@pytest.mark.parametrize("variable", ["LOCAL_RANK", "SLURM_LOCALID"])
def test_a_rank_gets_its_own_gpu_and_never_anothers(variable, monkeypatch):
    monkeypatch.setenv("GPUFEED_SIM", json.dumps({"gpus": 2}))
    monkeypatch.setenv(variable, "1")
    python(PROGRAMS / "consumer.py", "own_gpu")
    monkeypatch.setenv(variable, "2")
    code = "print(gf.Loader(gf.open(numbered(4))).device)"
    assert "there is no cuda:2" in script(code, status=1).stderr
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2")
    assert script(code).stdout == "cuda:0\n"
