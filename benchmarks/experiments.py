"""Whether the ways in which experiments are really done, or tables really spoilt, pass for faults of the model.

    python benchmarks/experiments.py ../shared rows.csv [--models 20] [--only gels floor] [--share 1/2]

Each corpus model is measured in three conditions, in each situation. It is diagnosed as it is, and without one of its
reactions. Every row is appended to the file at once, and a new run goes on where the last one stopped. Runs with
different shares of the models can use one file at the same time.
"""

import argparse
import io
import time
import zlib
from dataclasses import dataclass, replace
from itertools import islice, product
from pathlib import Path

import numpy as np
import pandas as pd
from faults import missing_reaction
from planting import Design, Plain, System, corpus_systems, plant, rate_constants, scorer

import sbml_bden

DESIGN = Design(points=10, conditions=3, noise=0.05)
SAMPLE = ["condition", "time", "observable"]
COLUMNS = ["model", "situation", "planted", "verdict", "probability", "explained", "found", "cpu_s", "description"]
STRUCTURAL = ("missing", "wrong", "exogenous")


@dataclass(frozen=True)
class Lab:
    """Measures the true model. Each situation gives a table, or a table and further keywords."""

    system: System
    conditions: pd.DataFrame
    rng: np.random.Generator

    def exact(self, course=None):
        """With the sd that a clean table has. `course` gives (time, observable) for a start."""
        system, plain = self.system, Plain(self.system.model)
        course = course or (lambda start: plain.course(system.observed, system.horizon, DESIGN.points, start))
        starts = [row.dropna().to_dict() for _, row in self.conditions.set_index("condition").iterrows()]
        index = [self.conditions.condition, np.linspace(0, system.horizon, DESIGN.points), system.observed]
        table = pd.MultiIndex.from_product(index, names=SAMPLE).to_frame(index=False)
        table["value"] = np.ravel([course(start) for start in starts])
        return table.assign(sd=DESIGN.noise * table.value.abs().groupby(table.observable).transform("mean"))

    def noisy(self, table, sd=None):
        return table.assign(value=self.rng.normal(table.value, table.sd if sd is None else sd))

    def clean(self):
        return self.noisy(self.exact())

    def no_sd(self):
        return self.clean().drop(columns="sd")

    def limited(self):
        """A clean table, and for each observable the limit that a quarter of its values lie below."""
        table = self.clean()
        limit = table.groupby("observable").value.transform("quantile", 0.25).clip(lower=2 * table.sd)
        return table, limit.map(lambda each: float(f"{each:.2g}"))

    def censored(self):
        table, limit = self.limited()
        return table.assign(value=table.value.astype(str).mask(table.value < limit, "<" + limit.astype(str)))

    def proportional(self):
        table = self.exact()
        return self.noisy(table, DESIGN.noise * table.value.abs()).drop(columns="sd")

    def mixed(self):
        table = self.exact()
        return self.noisy(table, np.hypot(DESIGN.noise * table.value, 0.3 * table.sd)).drop(columns="sd")

    def batches(self, spread):
        """Three replicates, each in a batch with a factor for each observable."""
        table = pd.concat([self.clean().assign(batch=f"b{number}") for number in range(3)], ignore_index=True)
        number = table.groupby(["batch", "observable"]).ngroup()
        return _times(table, self.rng.lognormal(0, spread, number.max() + 1)[number]).drop(columns="sd")

    def gels(self):
        return self.batches(1.0).rename(columns={"batch": "gel"}), {"unknown_scale": True}

    def plates(self):
        return self.batches(0.2).rename(columns={"batch": "plate"})

    def technical_replicates(self):
        table = pd.concat([self.clean()] * 3, ignore_index=True)
        return self.noisy(table, table.sd / 5).drop(columns="sd")

    def means_of(self, count):
        table = self.exact()
        values = self.rng.normal(table.value, table.sd * count**0.5, (count, len(table)))
        return table.drop(columns="sd").assign(value=values.mean(axis=0), sem=values.std(axis=0, ddof=1) / count**0.5)

    def sds_of_two(self):
        return self.means_of(2)

    def sds_of_three(self):
        return self.means_of(3)

    def subjects(self):
        """Three in each condition. All their rate constants vary by 20 %, also that of the planted reaction."""
        system, model = self.system, self.system.model

        def course(start):
            own = {name: model.initial[name] * self.rng.lognormal(0, 0.2) for name in rate_constants(model)}
            plain = Plain(replace(model, initial={**model.initial, **own}))
            return plain.course(system.observed, system.horizon, DESIGN.points, start)

        sd = self.exact().sd
        return pd.concat([self.noisy(self.exact(course).assign(sd=sd)).assign(subject=each) for each in range(3)])

    def minutes(self):
        table = self.clean()
        return table.assign(time=60 * table.time)

    def other_unit(self):
        table = self.clean()
        return _times(table, np.where(table.observable == self.rng.choice(self.system.observed), 1000.0, 1.0))

    def curves_over_peaks(self):
        table = self.clean()
        return _times(table, 1 / table.value.abs().groupby([table.condition, table.observable]).transform("max"))

    def swapped_labels(self):
        one, other = self.rng.choice(self.system.observed, 2, replace=False)
        return self.clean().replace({"observable": {one: other, other: one}})

    def mistyped_cells(self):
        table = self.clean()
        table.loc[self.rng.choice(table.index[table.value > 10 * table.sd], 3, replace=False), "value"] *= 10
        return table

    def floor(self):
        """In the observable whose values fall farthest below its limit."""
        table, limit = self.limited()
        depth = ((limit - table.value).clip(lower=0) / table.sd).pow(2).groupby(table.observable).transform("sum")
        return table.assign(value=table.value.mask((depth == depth.max()) & (table.value < limit), limit))

    def before_a_dose(self):
        """One state gets a second dose at the time of a sample, which was drawn just before it."""
        system, plain, half = self.system, Plain(self.system.model), DESIGN.points // 2
        times, peaks = np.linspace(0, system.horizon, DESIGN.points), system.course.max()
        name = str(self.rng.choice(peaks.index[peaks > 0]))
        dose = float(f"{peaks[name]:.3g}")

        def course(start):
            first = plain.course(system.observed, times[half], half + 1, start)
            plain.runner[plain.symbol(name)] += dose
            later = plain.runner.simulate(times=times[half:].tolist(), selections=[*map(plain.symbol, system.observed)])
            return np.vstack([first, np.array(later)[1:]])

        doses = self.conditions[["condition"]].assign(time=times[half], **{name: f"{name} + {dose}"})
        return self.noisy(self.exact(course)), {"conditions": pd.concat([self.conditions.assign(time=0.0), doses])}

    def repeated_rows(self):
        table = self.clean()
        return pd.concat([table, table[: len(table) // 2]])


SITUATIONS = (
    *(Lab.clean, Lab.no_sd, Lab.censored, Lab.proportional, Lab.mixed, Lab.gels, Lab.plates),
    *(Lab.technical_replicates, Lab.sds_of_two, Lab.sds_of_three, Lab.subjects, Lab.minutes, Lab.other_unit),
    *(Lab.curves_over_peaks, Lab.swapped_labels, Lab.mistyped_cells, Lab.floor, Lab.before_a_dose, Lab.repeated_rows),
)


def _times(table, factors):
    return table.assign(value=table.value * factors, sd=table.sd * factors)


def _random(*words):
    """The same for one row, whichever others are run."""
    return np.random.default_rng(zlib.crc32(" ".join(words).encode()))


def cases(shared):
    for system in corpus_systems(shared / "data" / "biomodels", np.random.default_rng(0)):
        if case := plant(system, [missing_reaction], "missing_reaction", DESIGN, _random(system.name)):
            yield system, case


def trial(system, case, situation, planted, classified):
    conditions = pd.read_csv(io.StringIO(case["conditions.csv"]))
    made = situation(Lab(system, conditions, _random(system.name, situation.__name__)))
    table, keywords = made if isinstance(made, tuple) else (made, {})
    clock, model = time.process_time(), case["model.xml" if planted else "true.xml"]
    try:
        result = sbml_bden.diagnose(model, table, **{"conditions": conditions, **keywords})
    except sbml_bden.InputError as error:
        return "refused", np.nan, False, False, time.process_time() - clock, " ".join(str(error).split())[:200]
    top = result.to_dict()["explanations"][0]
    found, used = planted and classified(top, case["truth"]), time.process_time() - clock
    return top["verdict"], top["probability"], result.explained, found, used, top["description"][:200]


def summary(rows):
    """For the correct models, the share of each sort of verdict; for the others, how often the gap is found."""
    correct, planted = (rows[rows.planted == each] for each in (False, True))
    clean = planted.model.map(planted[planted.situation == "clean"].set_index("model").found).astype(float)
    columns = {
        "structural": correct.verdict.isin(STRUCTURAL).groupby(correct.situation).mean(),
        "data": (correct.verdict == "data").groupby(correct.situation).mean(),
        "explained": correct.groupby("situation").explained.mean(),
        "found": (found := planted.groupby("situation").found.mean()),
        "over_clean": found / clean.groupby(planted.situation).mean(),
        "cpu_s": rows.groupby("situation").cpu_s.mean(),
        "models": correct.groupby("situation").size(),
    }
    return pd.DataFrame(columns).reindex(rows.situation.unique()).round(2)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("rows", type=Path)
    parser.add_argument("--models", type=int, default=20)
    parser.add_argument("--only", nargs="+", choices=[each.__name__ for each in SITUATIONS], metavar="SITUATION")
    parser.add_argument("--share", default="1/1", help="I/N: every Nth model, from the Ith on")
    options = parser.parse_args()
    if not options.rows.exists():
        pd.DataFrame(columns=COLUMNS).to_csv(options.rows, index=False)
    done = set(pd.read_csv(options.rows)[COLUMNS[:3]].itertuples(index=False, name=None))
    situations = [each for each in SITUATIONS if not options.only or each.__name__ in options.only]
    (first, step), classified = map(int, options.share.split("/")), scorer(options.shared).classified
    for system, case in islice(cases(options.shared), first - 1, options.models, step):
        for situation, planted in product(situations, (False, True)):
            if (key := (system.name, situation.__name__, planted)) not in done:
                row = (*key, *trial(system, case, situation, planted, classified))
                pd.DataFrame([row]).to_csv(options.rows, mode="a", header=False, index=False)
                print(*row[:4], f"{row[7]:.1f} s", flush=True)
    print(summary(pd.read_csv(options.rows)).to_string())


if __name__ == "__main__":
    main()
