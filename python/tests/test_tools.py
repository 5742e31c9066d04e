import json

import gpufeed as gf
import numpy as np
import pytest
from support import python, script


def test_the_command_runs_and_gives_its_exit_status(folder):
    assert json.loads(python("-m", "gpufeed", "info", folder, "--json").stdout)["rows"] == 100
    assert python("-m", "gpufeed", "--version").stdout.split() == ["gpufeed", gf.__version__]
    assert "Usage: gpufeed" in python("-m", "gpufeed", "--nonsense", status=2).stderr


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "pets.csv"
    path.write_text("kind;weight;legs\ndog;31,5;4\ncat;4,25;\n")
    return path


def test_convert(table, tmp_path):
    output, seen = tmp_path / "pets", []
    summary = gf.convert(table, output, fill={"legs": 0}, progress=lambda *done: seen.append(done))
    assert summary.rows == 2 and seen[-1] == (table.stat().st_size,) * 2
    batch = next(iter(gf.Loader(gf.open(output), 2)))
    assert np.asarray(batch["weight"]).tolist() == [31.5, 4.25]
    assert np.asarray(batch["legs"]).tolist() == [4, 0]
    with pytest.raises(FileExistsError):
        gf.convert(table, output)
    with pytest.warns(RuntimeWarning, match="left out.*kind"):
        gf.convert(table, output, overwrite=True, fill=0, max_categories=1)


def test_an_interrupted_conversion_leaves_nothing(table, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gf.convert(table, tmp_path / "pets", fill=0, progress=interrupt)
    assert list(tmp_path.iterdir()) == [table]


def test_the_doctor_explains_a_log(tmp_path):
    log = "ptxas fatal : Unsupported .version 6.5; current version is '6.4'"
    (tmp_path / "log").write_text(log)
    report = gf.doctor(log=log)
    assert gf.doctor(log=tmp_path / "log") == report
    assert "ptx-newer-than-driver" in [finding.code for finding in report.findings]
    assert "440.33" in str(report)


@pytest.mark.simulated
@pytest.mark.usefixtures("simulated")
def test_the_doctor_runs_a_kernel_on_this_machine():
    script("assert gf.doctor().machine.gpus[0].ran_kernel")
    assert json.loads(python("-m", "gpufeed", "doctor", "--json").stdout)["machine"]["gpus"]
