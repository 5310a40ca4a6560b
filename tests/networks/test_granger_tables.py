import numpy as np
import pandas as pd
import pytest

import granger

FIRST = pd.DataFrame({"G1": [1, 2, 3, 4.5], "T": [5, np.nan, 7, 8]}, pd.Index([0.0, 10, 20, 40], name="time"))
BOTH = pd.concat({"a": FIRST, "b": FIRST + 10}, names=["experiment"])
LONG = BOTH.reset_index().melt(["experiment", "time"], var_name="gene")
BLANK_LINE = FIRST.to_csv() + "\n" + (FIRST + 10).to_csv(header=False)


def assert_holds(source, *frames):
    series = granger.as_series(source)
    assert series.genes == ("G1", "T")
    for experiment, frame in zip(series.experiments, frames, strict=True):
        np.testing.assert_array_equal(experiment.times, frame.index)
        np.testing.assert_array_equal(experiment.values, frame)


@pytest.mark.parametrize(
    "text",
    [
        BLANK_LINE,
        BLANK_LINE.replace("\n20", "\n\n20"),
        "My genes\n\n" + BLANK_LINE.replace("time,G1,T", "Time (min),G1 (TPM),T (TPM)"),
        BLANK_LINE.replace("time,G1,T", "t,[G1],[T]"),
        BLANK_LINE.replace("time", ""),
        BOTH.to_csv(sep=";", decimal=","),
        BOTH.to_csv().replace("experiment", "Replicate"),
        BOTH.to_csv().replace("a,", ",").replace(",0.0", "a,0.0", 1),
        BOTH.sort_index(level="time").to_csv(sep="\t"),
        BOTH.droplevel(0).to_csv(),
        LONG.to_csv(index=False),
        LONG.to_csv(index=False).replace("a,0.0,G1", "A,0.0,g1"),
        BOTH.assign(Remarks="checked").to_csv(),
        LONG.drop(columns="experiment").to_csv(index=False),
    ],
)
def test_layouts_give_the_same_experiments(tmp_path, text):
    (tmp_path / "series.csv").write_text(text)
    assert_holds(tmp_path / "series.csv", FIRST, FIRST + 10)


@pytest.mark.parametrize(
    "source",
    [
        BOTH,
        BOTH.reset_index(),
        BOTH.droplevel(0),
        LONG,
        [FIRST[::-1], FIRST[["T", "G1"]] + 10],
        {1: FIRST, 2: FIRST + 10},
    ],
)
def test_frames_give_the_same_experiments(source):
    assert_holds(source, FIRST, FIRST + 10)


def test_excel_and_one_row_a_gene(tmp_path):
    FIRST.to_excel(tmp_path / "a.xlsx")
    (FIRST + 10).T.rename(columns="{:g}min".format).to_csv(tmp_path / "b.csv", index_label="Gene")
    assert_holds([tmp_path / "a.xlsx", tmp_path / "b.csv"], FIRST, FIRST + 10)


def test_repeated_times_are_averaged():
    assert_holds([pd.concat([FIRST - 1, FIRST + 1]).sort_index(), FIRST], FIRST, FIRST)


def test_genes_with_confusable_names_stay_genes():
    assert granger.as_series(LONG.replace({"T": "g1"})).genes == ("G1", "g1")
    assert granger.as_series(BOTH.rename(columns={"G1": "Rep"})).genes == ("Rep", "T")


def test_dates_are_times():
    frame = pd.DataFrame(np.eye(6), pd.date_range("2020-01-01", periods=6, freq="h"))
    assert granger.as_series(frame).step == 3600


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,G1,G1\n0,1,2\n", "G1 is there 2 times"),
        ("time,G1,G2\n0,1,2\n1,high,3\n", "row 3, column G1"),
        ("time,G1,G2\n0,1,2\n,2,3\n", "row 3, column time: the time is missing"),
        ("stage,G1,G2\n0,1,2\n1,2,3\n", "no column named time"),
        ("gene,30,1h\nA,1,2\nB,2,3\n", "some times have a unit"),
        ("time,G1,G2\n2,1,2\n0,2,3\n1,1,1\n0,5,5\n", "cannot be told apart"),
        ("experiment,time,G1,G2\nwt,0,1,2\nwr,1,2,3\nwt,2,1,1\n", "row 3: this experiment has only one time"),
        ("gene,0,10\n,1,2\n,2,3\n", "some rows name no gene"),
        ("time,G1\n0,1\n1,2\n", "at least two genes"),
    ],
)
def test_unclear_tables_are_refused(tmp_path, text, message):
    (tmp_path / "series.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        granger.infer(tmp_path / "series.csv")


@pytest.mark.parametrize(
    "source",
    [
        LONG.rename(columns={"experiment": "Genotype"}).sort_values("time", kind="stable"),
        LONG.rename(columns={"experiment": "Stamm"}),
        LONG.assign(sd=np.arange(16), unit="TPM", description=LONG["gene"] + " protein"),
        BOTH.reset_index().rename(columns={"experiment": "cell line"}).sort_values("time", kind="stable"),
        BOTH.droplevel(0).assign(dose=[0] * 4 + [5] * 4).sort_index(kind="stable"),
        BOTH.assign(G1_sd=np.arange(8.0), sd=0.1, batch=1, well=range(8), **{"time unit": "min"}),
    ],
)
def test_groups_make_experiments_and_extras_make_no_genes(source):
    assert_holds(source, FIRST, FIRST + 10)


def test_savetxt_and_titled_blocks(tmp_path):
    later = FIRST.set_axis(FIRST.index + 1) + 10
    with (tmp_path / "series.txt").open("w") as file:
        for title, frame in (("wild type", FIRST), ("mutant", later)):
            np.savetxt(file, frame.reset_index(), header=f"{title}\ntime (min) G1 T")
    assert_holds(tmp_path / "series.txt", FIRST, later)


def test_an_input_that_switches_during_a_course_stays_a_regulator():
    frame = pd.DataFrame({"cI": np.arange(8) // 3, "Source": np.arange(8) / 3, "stimulus": [0, 0, 0, 1, 1, 1, 0, 0]})
    series = granger.as_series(frame)
    assert (series.genes, len(series.experiments)) == (("cI", "Source", "stimulus"), 1)


MIXED = BOTH.droplevel(0).assign(IPTG=[0] * 4 + [5] * 4).sort_index(kind="stable")
SAMPLES = pd.DataFrame(np.eye(6), columns=[f"{hour}h_rep{number}" for number in (1, 2) for hour in (0, 2, 4)])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (LONG.rename(columns={"experiment": "Stamm"}).sort_values("time"), "column Stamm tells rows apart"),
        (LONG.assign(**{"value 2": np.arange(16.0)}), "column value 2 holds numbers"),
        (LONG.assign(unit=["TPM", "counts"] * 8), "column unit: counts follows TPM"),
        (BOTH.assign(time_unit=["min", "min", "min", "h"] * 2), "h follows min"),
        (BOTH.assign(outlier=[0] * 7 + [1]), "column outlier marks rows"),
        (MIXED, "column IPTG tells rows apart"),
        (MIXED.assign(IPTG=["WT", "KO"] * 4).rename(columns={"IPTG": "sample"}), "column sample tells rows apart"),
        (BOTH.rename(columns={"G1": "G1_rep1", "T": "G1_rep2"}), "column G1_rep1 is a replicate"),
        (BOTH.reset_index(drop=True).assign(time_in_lab=np.arange(8)), "column time_in_lab looks like a time"),
        (SAMPLES, "some rows name no gene"),
        (FIRST.assign(batch=[1, 1, 2, 2]).T, "the row batch is no gene"),
        ([FIRST.rename_axis("time (h)"), FIRST.rename_axis("time (min)")], "times in h and in min"),
    ],
)
def test_what_could_change_the_meaning_is_refused_by_name(source, message):
    with pytest.raises(ValueError, match=message):
        granger.as_series(source)


def test_numbered_genes_in_rows_are_not_times():
    frame = pd.DataFrame(np.eye(6)[:3], pd.Index([7157, 4193, 1026], name="gene_id"), range(0, 60, 10))
    assert granger.as_series(frame).genes == ("7157", "4193", "1026")


def test_too_many_genes_are_refused(tmp_path):
    frame = pd.DataFrame(np.zeros((6, 30_000))).add_prefix("gene").rename_axis("time")
    frame.to_csv(tmp_path / "series.csv")
    for source in (frame, tmp_path / "series.csv"):
        with pytest.raises(ValueError, match="30,000 genes, and the limit is 15,000"):
            granger.infer(source)
