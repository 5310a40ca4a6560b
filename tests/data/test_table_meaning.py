"""No column, block or marker that could change a table's meaning is ignored, and harmless ones are let through."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from sbml_bden.errors import InputError
from sbml_bden.sbml.read import read_model

MODEL = "S -> P; kcat * E * S; -> S; u; species $E = 2; S = 20; P = 0; kcat = 0.1; u = 0; side = 0"
PLAIN = [("S", 3, 12), ("P", 3, 8), ("S", 6, 7), ("P", 6, 13)]
WIDE = "time,S,P\n3,12,8\n6,7,13\n"
LONG = "time,observable,value\n3,S,12\n3,P,8\n6,S,7\n6,P,13\n"
TWICE = "time,S\n3,12\n6,7\n3,11\n6,8\n"
LATER = "time,S\n3,12\n6,7\n8,11\n9,8\n"
TWO = "condition,time,observable,value\nlo,3,S,12\nlo,6,S,7\nhi,3,S,9\nhi,6,S,2\n"
SETTINGS = "condition,kcat\nlo,0.1\nhi,0.3\n"


@pytest.fixture(scope="module")
def model():
    return read_model(MODEL)


def beside(table, name, cells):
    """The table with one more column, whose cells are given between bars."""
    pairs = zip(table.splitlines(), [name, *cells.split("|")], strict=True)
    return "".join(f"{line},{cell}\n" for line, cell in pairs)


def entries(problem):
    m = problem.measurements
    return list(zip([problem.observables[each].name for each in m.observable], m.time, m.value, strict=True))


@pytest.mark.parametrize("delimiter", [" ", "\t", ",", ";", ", "])
@pytest.mark.parametrize(
    "header",
    [
        "time S P",
        "time,S,P",
        "time\t[S]\t[P]",
        "time course data\ntime S P",
        "Assay 4, 5 May, 30 C\nt (s) S (nM) P (nM)",
    ],
)
def test_savetxt(load, delimiter, header):
    np.savetxt(text := io.StringIO(), [[3, 12, 8], [6, 7, 13]], delimiter=delimiter, header=header, footer="the end")
    assert entries(load(text.getvalue())) == PLAIN


@pytest.mark.parametrize(
    "data",
    [
        "#time S P\n3 12 8\n# diluted 10 times\n6 7 13\n",
        "#\ttime\tS\tP\n3\t12\t8\n6\t7\t13\n",
        "#,time,S,P,notes\n1,3,12,8\n2,6,7,13\n",
        "time (h) S P notes\n3 12 8 cloudy\n6 7 13 fine\n",
        "time S P notes\n3 12 8\n6 7 13 cloudy\n",
        "# time course data\n" + WIDE + "End of data\n",
        "Assay 4\ntime,S,P\n3,12,8\n\n# new tips, after lunch\n6,7,13\n",
        "Assay 4\ntime,S,P\n3,12,8\n\nAssay 4\ntime,S,P\n6,7,13\n",
        "# page 1\ntime,S,P\n3,12,8\n# page 2\ntime,S,P\n6,7,13\n",
        "sample,time,S,P\n#1,3,12,8\n#2,6,7,13\n",
        beside(WIDE, "notes", "2|10 ul lost"),
        beside(WIDE, "Bemerkung", "|Blase"),
        beside(WIDE, "notes", "5 ul|"),
        beside(LONG, "looks", "clear|clear|cloudy|cloudy"),
        beside(WIDE, "date", "3.5.2024|4.5.2024"),
        beside(WIDE, "sample id", "17|18"),
        beside(WIDE, "strain", "BY4741|"),
        beside(WIDE, "kcat", "0.1|0.1"),
        beside(WIDE, "time unit", "h|hours"),
        beside(WIDE, "unit", "µM|uM"),
        beside(WIDE, "censored", "0|0"),
        beside(LONG, "unit", "nM|a.u.|nM|a.u."),
        beside(LONG, "antibody", "ab1|ab2|ab1|ab2"),
        beside(LONG, "tube", "1|1|2|2"),
        beside(LONG, "n", "3|3|2|3"),
        beside(LONG, "operator", "Ann|Ann|Bo|Bo"),
        beside(LONG, "temperature", "30|30|30|30"),
        beside(LONG, "preequilibrationConditionId", "|||"),
        beside(LONG, "exclude", "no|no||FALSE"),
        pd.read_csv(io.StringIO(LONG)).set_axis([0, 1, 0, 1]),
    ],
)
def test_harmless_extras(load, data):
    assert entries(load(data)) == PLAIN


@pytest.mark.parametrize(
    "data",
    [
        "# replicate 1\ntime,S\n3,12\n6,7\n\n# replicate 2\ntime,S\n3,11\n6,8\n",
        "time,S\n3,12\n# bubble\n6,7\n\n3,11\n6,8\n",
        "time,S\n3,12\n6,7\n# second run\n3,11\n6,8\n",
        "time,observable,value,value 2\n3,S,12,11\n6,S,7,8\n",
        "time,species,Rep1,Rep2\n3,S,12,11\n6,S,7,8\n",
        "time,observable,value_1 (nM),value_2 (nM)\n3,S,12,11\n6,S,7,8\n",
        "time,S rep1 (nM),S rep2 (nM)\n3,12,11\n6,7,8\n",
        beside(TWICE, "well", "A1|A2|B1|B2"),
        beside(TWICE, "comment", "ok|ok|ok|bubble"),
        beside(beside(TWICE, "replicate", "1|1|2|2"), "well", "A1|A1|B1|B1"),
    ],
)
def test_replicates(load, data):
    assert sorted(entries(load(data))) == [("S", 3, 11), ("S", 3, 12), ("S", 6, 7), ("S", 6, 8)]


@pytest.mark.parametrize(
    "data",
    [
        beside(TWO, "strain", "WT|WT|KO|KO"),
        beside(TWO, "kcat", "0.1|0.1|0.3|0.3"),
        beside(beside(TWO, "dose", "100|100|1|1"), "dose unit", "nM|nM|uM|uM"),
        TWO.replace("hi,3", "# more enzyme\nhi,3"),
    ],
)
def test_what_only_describes_the_conditions_is_harmless(load, data):
    assert load(data, conditions=SETTINGS).measurements.condition.tolist() == [0, 0, 1, 1]


def test_a_constant_that_changes_with_time_was_measured(load):
    assert entries(load("time,S,E\n3,12,1.9\n6,7,1.4\n"))[1::2] == [("E", 3, 1.9), ("E", 6, 1.4)]
    assert len(entries(load(beside(TWICE, "side", "1|1|2|2")))) == 8


@pytest.mark.parametrize(
    ("data", "sd"),
    [
        (beside(WIDE, "SD (%)", "10|20"), [1.2, 0.8, 1.4, 2.6]),
        (beside(WIDE, "sd", "10%|0.5"), [1.2, 0.8, 0.5, 0.5]),
        (beside(WIDE, "P %CV", "10|20"), [np.nan, 0.8, np.nan, 2.6]),
        (beside(WIDE, "S (SD %)", "10|20"), [1.2, np.nan, 1.4, np.nan]),
        (beside(WIDE, "S_cv", "0.1|0.2"), [1.2, np.nan, 1.4, np.nan]),
        (beside(WIDE, "sd(P)", "1|2"), [np.nan, 1, np.nan, 2]),
        (beside(beside(WIDE, "sd(P)", "1|2"), "sd(S)", "3|4"), [3, 1, 4, 2]),
        (beside(LONG, "relative error", "0.1|0.1|0.2|0.2"), [1.2, 0.8, 1.4, 2.6]),
        (beside(LONG, "CV [%]", "10|10 %|20|20"), [1.2, 0.8, 1.4, 2.6]),
        (beside(LONG, "value_sd", "1|2|3|4"), [1, 2, 3, 4]),
        (beside(LONG, "SEM (n = 3)", "1|2|3|4"), [1, 2, 3, 4]),
        ("time,S,sd\nh,nM,%\n3,12,10\n", [1.2]),
        ("time,S (%),SD (%)\n3,40,7\n", [7]),
        ("time,S (%),CV (%)\n3,40,5\n", [2]),
    ],
)
def test_relative_and_absolute_sds(load, data, sd):
    np.testing.assert_allclose(load(data).measurements.sd, sd)


def test_a_relative_sd_is_that_of_the_logarithm(load):
    assert load("time,S,CV (%)\n3,40,5\n", noise="lognormal").measurements.sd == pytest.approx([0.05])


def test_a_workbooks_percent_format(load, tmp_path):
    book = openpyxl.Workbook()
    for row in (["time", "S", "S SD (%)", "P", "P sd"], [3, 40, 0.05, 0.5, 0.02]):
        book.active.append(row)
    for cell in ("C2", "D2", "E2"):
        book.active[cell].number_format = "0.0%"
    book.save(tmp_path / "book.xlsx")
    measured = load(tmp_path / "book.xlsx").measurements
    assert [*measured.value, *measured.sd] == pytest.approx([40, 0.5, 2, 0.02])


@pytest.mark.parametrize(
    "data",
    [
        "time;S\n1;2.500\n2;31.000\n3;4.100.000\n",
        "time\tS\n1\t2.500\n2\t31.000,0\n3\t4100000\n",
        'time,S\n1,"2,500"\n2,"31,000"\n3,"4,100,000"\n',
    ],
)
def test_grouped_thousands(load, data):
    assert load(data).measurements.value.tolist() == [2500, 31000, 4100000]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("time S P\n3 12 8\n6 13\n9 2 18\n", "row 3 has 2 cells under 3 names"),
        ("# time S\n1 3 12\n2 6 7\n", "row 2: '12' is under no column name"),
        ("Control\ntime,S\n3,12\n6,7\n\nDrug\ntime,S\n7,9\n8,2\n", "row 8: the title 'Drug'"),
        ("time,S\n# control\n3,12\n6,7\n# drug, 5 uM\n4,9\n7,2\n", "the title 'drug 5 uM'"),
        ("# WT\n# 5 May\ntime,S\n3,12\n# KO\n# 5 May\ntime,S\n3,9\n", "the title 'KO'"),
        ("# time S\n3 12\n6 7\n# mutant\n# time S\n3 9\n6 2\n", "the title 'mutant'"),
        ("observable,time,value\nWT\nS,3,12\nKO\nS,3,9\n", "the title 'KO'"),
        ("1\ntime,S\n3,12\n6,7\n\n10\ntime,S\n3,9\n6,2\n", "the title '10'"),
        ("time,S\n3,12\n\ntime,S,P\n3,9,11\n6,2,18\n9,1,19\n", "row 4 starts a table with other columns"),
        ("# time S P\n3 12 8\n# time P S\n6 13 7\n", "row 3 starts a table with other columns"),
        ("time,S\nwild type\n3,12\n6,7\nknock-out\n7,9\n8,2\n", "the title 'knock-out'"),
        (",WT,KO\ntime,S rep1,S rep2\n3,12,9\n", "row 1 sets the columns apart as KO and WT"),
        ("time,S,line\n3,12,HeLa\n6,7,HeLa\n4,9,MCF7\n7,2,MCF7\n", "column line tells rows apart"),
        (beside(WIDE, "Einheit", "s|min"), "min follows s"),
        ("time,S,sd,sd unit\n3,12,5,%\n", "column sd unit is not read"),
        ("time\tS\n1\t850\n2\t1.200\n", "could be 1.200 or 1200"),
        (beside(LATER, "genotype", "WT|WT|KO|KO"), "column genotype tells rows apart"),
        (beside(LATER, "Stamm", "WT|WT|KO|KO"), "column Stamm tells rows apart"),
        (beside(TWICE, "Stamm", "WT||KO|"), "column Stamm tells rows apart"),
        (beside(TWICE, "rapamycin", "||+|+"), "column rapamycin tells rows apart"),
        (beside(TWICE, "sample", "WT_3|WT_6|KO_3|KO_6"), "column sample tells rows apart"),
        (beside(TWICE, "id", "1|1|2|2"), "column id tells rows apart"),
        (beside(TWICE, "notes", "WT|WT|KO|KO"), "column notes tells rows apart"),
        (beside(TWICE, "mouse", "WT1|WT1|KO1|KO1"), "column mouse tells rows apart"),
        (beside(TWICE, "patient", "Ann|ann|Bo|Bo"), "row 3, column patient: 'ann' looks like 'Ann'"),
        (beside(LONG, "gel", "1|1|2|"), "row 5, column gel: the name is missing"),
        (pd.read_csv(io.StringIO(TWICE)).set_axis(["WT", "WT", "KO", "KO"]), "index, with no name tells rows apart"),
        (pd.concat(dict.fromkeys(["WT", "KO"], pd.read_csv(io.StringIO(WIDE)))), "levels with no names"),
        (beside(LONG, "EGF (ng/ml)", "1|1|5|5"), r"column EGF \(ng/ml\) holds numbers"),
        (beside(LONG, "S", "20|20|5|5"), "column S changes as time goes on"),
        (beside(TWICE, "E", "||4|4"), "column E has blanks"),
        (beside(WIDE, "time_unit", "min|h"), "row 3: h follows min"),
        (beside(LONG, "unit", "s|s|min|min"), "min follows s"),
        (beside(LONG, "Units", "nM|nM|mM|nM"), "row 4: mM follows nM"),
        (beside(LONG, "unit", "log2|log2|log2|log2"), "logarithms"),
        (LONG.replace("value", "value (log10)"), "logarithms"),
        ("time (h),S,time unit\n3,12,min\n", "says min"),
        ("time (h),S\nmin,nM\n3,12\n", "also said to be in min"),
        ("time,S rep1,S rep2\nh,nM,uM\n3,12,1\n", "uM follows nM"),
        ("time,S (uM),sd (ng)\n3,12,100\n", "is in ng and its values in uM"),
        (beside(LONG, "control", "1.5|2|3|4"), "column control holds numbers"),
        ("time,observable,mean,rep1,rep2\n3,S,2,1,3\n", "both mean and the replicates"),
        ("time,S,S_sd,S_sem\n3,12,2,1\n", "S_sd and S_sem each give the sd"),
        ("time,S,CV\n3,12,5\n", "column CV has values above 1"),
        ("time,S (%),sd\n3,12,5%\n", "both percentages"),
        (beside(LONG, "variance", "4|4|4|4"), "column variance describes the noise"),
        ("time,S\n3,12%\n", "could be 12 or 0.12"),
        (beside(WIDE, "yield", "40%|65%"), "'yield' is not in the model"),
        (beside(WIDE, "Q", "<0.1|4 nM"), "'Q' is not in the model"),
        ("time;S\n1;850\n2;1.200\n", "could be 1.200 or 1200"),
        ("time,S\n3,<0.5\n", "has no measured value"),
        ("time,S\n<3,5\n", "row 2, column time: '<3' is censored"),
        ("time,S\n1,5\n3,BLQ\n", "row 3, column S: the value is censored, but has no limit"),
        (beside(LONG, "censored", "yes|||"), "row 2, column value: .* say which way"),
        (beside(WIDE, "BLQ", "0|1"), "BLQ does not say which value it flags"),
        (beside(WIDE, "Q_LLOQ", "7|7"), "column Q_LLOQ marks censored values"),
        (beside(LONG, "status", "|||<LOD"), "the marker '<LOD'"),
        (beside(LONG, "outlier", "|x||"), "row 3: the column outlier marks rows to leave out"),
        (beside(LONG, "include", "1|1|0|1"), "row 4: the column include"),
        (beside(LONG, "dilution", "10|10|10|10"), "column dilution scales"),
        (beside(LONG, "preequilibrationConditionId", "rest|rest|rest|rest"), "'rest' is not in the table"),
        (beside(WIDE, "pre-treatment", "starved|starved"), "a treatment before the start"),
    ],
)
def test_measurements_are_refused_by_name(load, data, message):
    with pytest.raises(InputError, match=message) as caught:
        load(data)
    assert "data.csv" in str(caught.value) or "DataFrame" in str(caught.value)


@pytest.mark.parametrize(
    ("table", "text", "message"),
    [
        ("conditions", beside(SETTINGS, "preequilibration", "|low"), "did you mean lo"),
        ("conditions", beside(SETTINGS, "unit", "1/s|1/min"), "1/min follows 1/s"),
        ("conditions", beside(SETTINGS, "dose", "1 nM|5 nM"), "'dose' is not in the model"),
        ("conditions", "condition,kcat,drug\nlo,1,none\nhi,1,MG132\n", "differ only in the column drug"),
        ("conditions", SETTINGS.replace("kcat", "kcat (log10)"), "logarithms"),
        ("inputs", "time,u,strain\n0,1,WT\n2,1,WT\n1,3,KO\n3,3,KO\n", "column strain tells rows apart"),
        ("inputs", "# WT\ntime,u\n0,1\n2,1\n# KO\n1,3\n3,3\n", "the title 'KO'"),
        ("inputs", "time,u,unit\n0,900,nM\n2,1,uM\n", "uM follows nM"),
        ("constants", "constant,sd,value\nkcat,0.2,5\n", "the model has 0.1"),
        ("constants", "constant,sd,estimate\nkcat,0.2,0\n", "column estimate is not read"),
        ("constants", "constant,sd,fixed\nkcat,0.2,yes\n", "column fixed is not read"),
        ("constants", "constant,lower,parameterScale\nkcat,-3,log10\n", "column parameterScale scales"),
        ("constants", "constant,sd (1/s)\nkcat,0.02\n", "give a relative sd"),
        ("observables", "observable,formula,observableTransformation\nall,S + P,log\n", "scales or transforms"),
        ("observables", "observable,formula,noiseFormula\nall,S + P,0.5\n", "describes the noise"),
    ],
)
def test_other_tables_are_refused_by_name(load, table, text, message):
    with pytest.raises(InputError, match=rf"{table}\.csv.*{message}"):
        load(TWO, **{"conditions": SETTINGS, table: text})


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        (beside(LONG, "S0", "5|5|5|5"), {"default": {"S": 5}}),
        (beside(WIDE, "[S]_0", "5|"), {"default": {"S": 5}}),
        (beside(WIDE, "kcat", "0.1|0.1"), {"default": {}}),
        (beside(TWICE, "E (nM)", "2|2|4|4"), {"E = 2 nM": {"E": 2}, "E = 4 nM": {"E": 4}}),
        (beside(TWO, "kcat", "0.1||0.3|"), {"lo": {"kcat": 0.1}, "hi": {"kcat": 0.3}}),
        (beside(TWO, "kcat", "||0.3|0.3"), {"lo": {}, "hi": {"kcat": 0.3}}),
        ("time,S,u\n0,20,0\n3,12,1\n6,7,1\n9,4,1\n", {"u = 0": {"u": 0}, "u = 1": {"u": 1}}),
        (
            "condition,time,observable,value,u,E\nWT,3,S,9,1,2\nWT,3,S,8,2,2\nKO,3,S,7,1,0\n",
            {"WT, u = 1": {"u": 1, "E": 2}, "WT, u = 2": {"u": 2, "E": 2}, "KO": {"u": 1, "E": 0}},
        ),
    ],
)
def test_doses_make_conditions(load, data, settings):
    problem = load(data)
    assert {each.name: each.settings for each in problem.conditions} == settings
    assert any("set by the experiment" in note for note in problem.notes) == any(settings.values())


def test_a_dose_must_agree_with_its_condition(load):
    with pytest.raises(InputError, match="sets kcat to 0.5"):
        load(beside(TWO, "kcat", "0.1|0.1|0.5|0.5"), conditions=SETTINGS)


def test_harmless_extras_of_other_tables(load):
    problem = load(
        TWO,
        conditions=beside(beside(SETTINGS, "strain", "WT|OE"), "unit", "1/s|1/s"),
        inputs="time,u,time unit,notes\n0,1,h,\n9,1,h,pump 2\n",
        constants="constant,value,unit,SD (%),max,source\nE,2,nM,20,5,Li 2019\nS,,nM,5%,,\n",
        observables="observable,formula,unit,transformation,description\nall,S + P,nM,lin,both forms\n",
    )
    assert [(each.sd, each.upper) for each in problem.uncertainty.values()] == [(0.2, 5), (0.05, np.inf)]
    assert [each.settings for each in problem.conditions] == [{"kcat": 0.1}, {"kcat": 0.3}]
