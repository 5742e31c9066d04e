import os
from pathlib import Path

import gpufeed as gf
import numpy as np
import pytest
from seaweed import proxied, seaweed
from support import ROOT, numbered


@pytest.fixture(autouse=True)
def no_launcher(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("SLURM_", "OMPI_", "PMI_", "TORCHELASTIC_")) or name in (
            "RANK",
            "WORLD_SIZE",
            "LOCAL_RANK",
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")


@pytest.fixture(autouse=True)
def no_cloud(monkeypatch):
    """Keeps the tests from the real accounts of whoever runs them."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "AZURE_", "GOOGLE_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


@pytest.fixture
def data():
    return gf.open(numbered(100))


@pytest.fixture
def folder(tmp_path):
    """Holds x.npy and y.npy."""
    for name, array in numbered(100).items():
        np.save(tmp_path / f"{name}.npy", array)
    return tmp_path


@pytest.fixture
def simulated(tmp_path, monkeypatch):
    """Makes the simulator the CUDA driver of child processes."""
    target = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
    built = target / "debug/deps/libgpufeed_sim.so"
    library = Path(os.environ.get("GPUFEED_SIM_LIBRARY", built))
    assert library.is_file(), "run `cargo build`, or set GPUFEED_SIM_LIBRARY"
    for name in ("libcuda.so", "libcuda.so.1"):
        (tmp_path / name).symlink_to(library)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """An S3 server. Tests that use it are marked `buckets`, and keep to keys of their own."""
    with seaweed(tmp_path_factory.mktemp("seaweed")) as server:
        yield server


@pytest.fixture
def proxy(s3):
    with proxied(s3) as before:
        yield before
