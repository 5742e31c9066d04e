import json
import re
import warnings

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
    with pytest.raises(FileExistsError, match="overwrite=True"):
        gf.convert(table, output)
    with pytest.warns(RuntimeWarning, match="left out.*kind"):
        gf.convert(table, output, overwrite=True, fill=0, max_categories=1)


def test_each_guess_is_a_warning_and_a_clean_table_has_none(table, tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        gf.convert(table, tmp_path / "clean")
    (tmp_path / "\x1b[2J.csv").write_text("1,5\n,\n2,oops\n3,7\n")
    with pytest.warns(RuntimeWarning) as caught:
        gf.convert(tmp_path / "\x1b[2J.csv", tmp_path / "guessed")
    left_out, header, blank = (str(warning.message) for warning in caught)
    assert 'missing=["oops"]' in left_out and 'categories=["column_1"]' in left_out
    assert "no header" in header and "\\x1b[2J.csv" in blank
    assert {warning.filename for warning in caught} == {__file__}


@pytest.mark.parametrize(
    ("text", "settings", "advice"),
    [
        ("0,1\n5,6\n", {}, "header=True or header=False"),
        ("a;b\n1;1.250\n", {}, 'decimal=","'),
        ("a,b\ns,m\n1,2\n", {}, "header_rows=2"),
        ('a,b\n1,"x\n2,y"\n', {}, "quotes=False"),
        ("x kind\n1 0.5 oak\n2 1.5 elm\n3 2.5 ash\n4 1.0 ash\n", {}, 'delimiter=" "'),
        ("a,b\n1,2\n3\n4,5\n", {}, "`skip_lines`"),
        ("a,b\ntrue,1\n,2\n", {"columns": ["a"]}, 'fill={"a": 0}'),
        ("a\nx\ny\n", {"max_categories": 1}, "`max_categories`"),
    ],
)
def test_errors_name_arguments_and_no_flags(tmp_path, text, settings, advice):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(gf.DataError, match=re.escape(advice)) as raised:
        gf.convert(tmp_path / "a.csv", tmp_path / "out", **settings)
    assert " --" not in str(raised.value)


@pytest.mark.parametrize(
    "settings",
    [
        {"pad": True},
        {"pad": {"legs": True}},
        {"size": (True, 8)},
        {"skip_lines": True},
        {"max_categories": True},
        {"threads": True},
        {"fill": True},
        {"fill": {"kind": None}},
        {"missing": {"legs": ["?"]}},
    ],
)
def test_a_value_is_not_taken_for_another_kind(table, tmp_path, settings):
    with pytest.raises(gf.SettingError, match=f"^{next(iter(settings))}: "):
        gf.convert(table, tmp_path / "out", **settings)


def test_numbers_may_mark_gaps(table, tmp_path):
    gf.convert(table, tmp_path / "out", missing=[4.25], fill=0)
    assert np.load(tmp_path / "out/weight.npy").tolist() == [31.5, 0]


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
