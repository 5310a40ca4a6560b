"""Genes by samples, sample sheets, cells along a pseudotime, and tables of knock-downs."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.ndimage import gaussian_filter1d

import granger
from sbml_bden.cli import main

GENES, HOURS = ["Per1", "Cry1", "Dose"], [0, 0.5, 2, 12]
DESIGN = pd.DataFrame(
    [(strain, replicate, hour) for strain in ("WT", "KO") for replicate in (1, 2) for hour in HOURS],
    columns=["strain", "replicate", "time"],
)
VALUES = np.arange(48.0).reshape(16, 3) ** 1.5


def matrix(pattern):
    names = [pattern.format(number=number, **row) for number, row in enumerate(DESIGN.to_dict("records"))]
    return pd.DataFrame(VALUES.T, pd.Index(["Per1", "Cry1", "Clock"], name="gene"), names)


def assert_holds(series):
    found = sorted(series.experiments, key=lambda each: each.values[0, 0])
    np.testing.assert_allclose([each.times for each in found], [HOURS] * 4)
    np.testing.assert_allclose(np.vstack([each.values for each in found]), VALUES)


def driven(series):
    return [
        [gene for gene, marked in zip(series.genes, each.driven, strict=True) if marked] for each in series.experiments
    ]


@pytest.mark.parametrize(
    "pattern",
    [
        "{strain}_{time:g}h_rep{replicate}",
        "{strain}-{time:g}hr-{replicate}",
        "X{time:g}h.{strain}.R{replicate}",
        "{strain} t={time:g} (rep {replicate})",
        "GSM10{number}_{strain}_ZT{time:g}_{replicate}",
        "{strain}_{time:g}_rep{replicate}",
        "{strain}{time:g}h_24h_{replicate}",
    ],
)
def test_sample_names_give_time_strain_and_replicate(pattern):
    table = matrix(pattern)
    assert_holds(granger.as_series(table.sample(frac=1, axis=1, random_state=0)))


def test_annotations_mixed_units_and_samples_in_rows(tmp_path):
    table = matrix("{strain}_{time:g}h_rep{replicate}").rename(columns=lambda name: name.replace("0.5h", "30min"))
    table.assign(Length=[900, 1200, 30], symbol=list("abc")).to_csv(tmp_path / "counts.csv", sep=";", decimal=",")
    assert_holds(granger.as_series(tmp_path / "counts.csv"))
    assert_holds(granger.as_series(table.T))
    assert_holds(granger.as_series(table.reset_index().iloc[:, ::-1]))


SHEET = DESIGN.assign(run=[f"S-{number}" for number in range(16)], lane=[1, 2, 3, 3, 1] * 3 + [2], note="fine")


@pytest.mark.parametrize(
    "sheet",
    [
        SHEET,
        SHEET.sample(frac=1, random_state=0).set_index("run"),
        SHEET.rename(columns={"strain": "Stamm", "time": "Time (h)"}),
        SHEET.assign(time=SHEET["time"].map("{:g} h".format).replace("0.5 h", "30 min")),
    ],
)
def test_a_sample_sheet_describes_the_columns_or_the_rows(sheet):
    assert_holds(granger.as_series(matrix("S.{number}"), samples=sheet))
    assert_holds(granger.as_series(matrix("S-{number}").T, samples=sheet))


@pytest.mark.parametrize(
    ("pattern", "sheet", "message"),
    [
        ("{strain}_{number}", None, "may be no time"),
        ("{strain}_{time:g}_{replicate}", None, "holds several times"),
        ("{strain}_day{replicate}_{time:g}h", None, "holds several times"),
        ("S{number}", None, "no column named time"),
        ("S-{number}", SHEET[1:], "no row for S-0"),
        ("S-{number}", SHEET.replace("S-3", "S-2"), "row 3: 'S-2' is listed twice"),
        ("S-{number}", SHEET.drop(columns="time"), "no column named time or pseudotime"),
        ("S-{number}", SHEET.assign(strain=["W"] + ["WT"] * 7 + ["KO"] * 8), "'W_1' has only one time point"),
        ("S-{number}", SHEET.assign(outlier=[1] + [0] * 15), "column outlier marks samples"),
    ],
)
def test_unclear_samples_are_refused(pattern, sheet, message):
    with pytest.raises(ValueError, match=message):
        granger.as_series(matrix(pattern), samples=sheet)


@pytest.mark.parametrize(
    "declared",
    [{"ko": "PER1"}, {3: ["Per1"], "KO_rep2": ["Per1"]}, pd.DataFrame({"Strain": ["WT", "KO"], "Gene": ["", "Per1"]})],
)
def test_knock_downs_are_declared_by_label_or_number(declared):
    series = granger.as_series(matrix("{strain}_{time:g}h_rep{replicate}"), declared)
    assert driven(series) == [[], [], ["Per1"], ["Per1"]]


def test_a_column_of_knock_downs_declares_them():
    table = pd.DataFrame(VALUES[:12, :2], columns=["Per1", "Cry1"]).assign(time=HOURS * 3)
    named = table.assign(knockdown=np.repeat(["siPer1", "", "Per1, Cry1"], 4))
    merged = named.assign(knockdown=named["knockdown"].where(named["time"] == 0, ""))
    for each in (named, named.sort_values("time", kind="stable"), merged):
        assert driven(granger.as_series(each)) == [["Per1"], [], ["Per1", "Cry1"]]
    sheet = SHEET.assign(knockdown=["scrambled"] * 8 + ["Cry1"] * 8)
    assert driven(granger.as_series(matrix("S-{number}"), samples=sheet)) == [[], [], ["Cry1"], ["Cry1"]]


def test_the_command_takes_a_sheet_and_knock_downs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    matrix("S-{number}").to_csv("counts.csv")
    SHEET.to_csv("sheet.csv", index=False)
    command = ["network", "counts.csv", "--samples", "sheet.csv", "--scale", "levels", "--driven"]
    assert main([*command, "KO=Per1"]) == 0
    assert "taken as levels" in (said := capsys.readouterr().out) and "in some experiment: Per1" in said
    assert main([*command, "K0=Per1"]) == main([*command, "KO=Per2"]) == 1
    assert "give one of WT, KO, or a number" in (said := capsys.readouterr().err) and "did you mean Per1" in said


@pytest.fixture(scope="module")
def cells():
    """A represses B a little later. Two in five values drop out."""
    rng = np.random.default_rng(3)
    smooth = gaussian_filter1d(rng.standard_normal((2, 1530)), 20) * 4
    rates = 30 * np.exp(np.column_stack([smooth[0, 30:], -smooth[0, :-30], smooth[1, 30:]]))
    counts = rng.poisson(rates) * (rng.random(rates.shape) > 0.4)
    return pd.DataFrame(counts, columns=list("ABC")).assign(dpt_pseudotime=np.linspace(0, 1, 1500))


def test_cells_in_any_order_and_on_any_scale_give_one_network(cells):
    network = granger.infer(cells)
    assert network.edges[["source", "target", "sign"]].to_numpy().tolist() == [["A", "B", -1]]
    logged = cells.assign(**np.log2(cells[list("ABC")] + 1), cluster=np.arange(1500) // 300, n_counts=np.arange(1500))
    other = granger.infer(logged.sample(frac=1, random_state=0))
    assert (network.scale, other.scale) == ("counts", "log2")
    pd.testing.assert_frame_equal(network.scores, other.scores, atol=0.02)


def test_zeros_count_where_they_are_low_counts_and_not_where_they_are_dropouts():
    rng, rate = np.random.default_rng(0), np.linspace(0.05, 2, 4000)
    table = {"rare": rng.poisson(rate), "lost": 50 * rate * (rng.random(4000) < 0.5), "pseudotime": rate}
    (course,) = granger.as_series(pd.DataFrame(table)).experiments
    np.testing.assert_allclose((course.values / [1, 50] - course.times[:, None]).mean(axis=0), 0, atol=0.05)


def test_a_total_is_no_cell(cells):
    with pytest.raises(ValueError, match="row 20: a total is no cell"):
        granger.as_series(pd.concat([cells[:20].rename("c{}".format), cells.sum().to_frame("Total").T]))


def test_each_lineage_is_an_experiment(cells):
    clock, odd = cells["dpt_pseudotime"], cells.index % 2 == 1
    columns = pd.DataFrame({"PseudoTime1": clock.where(~odd), "PseudoTime2": clock.where(odd)}).rename("c{}".format)
    by_sheet = granger.as_series(cells[list("ABC")].rename("c{}".format).T, samples=columns)
    by_column = granger.as_series(cells.assign(branch=odd * 1))
    assert len(by_sheet.experiments) == 2
    np.testing.assert_allclose(by_sheet.values, by_column.values)


def test_annotated_data(cells):
    described = cells[["dpt_pseudotime"]].assign(leiden=pd.Categorical(cells.index // 300)).rename("c{}".format)
    data = SimpleNamespace(X=sparse.csr_matrix(cells[list("ABC")]), obs=described, var_names=list("ABC"))
    np.testing.assert_allclose(granger.as_series(data).values, granger.as_series(cells).values)
    assert_holds(granger.as_series(SimpleNamespace(X=VALUES, obs=SHEET, var_names=GENES)))


def test_an_h5ad_file(tmp_path):
    anndata = pytest.importorskip("anndata")
    anndata.settings.allow_write_nullable_strings = True
    anndata.AnnData(sparse.csr_matrix(VALUES), SHEET.set_index("run")).write_h5ad(tmp_path / "bulk.h5ad")
    assert_holds(granger.as_series(tmp_path / "bulk.h5ad"))
