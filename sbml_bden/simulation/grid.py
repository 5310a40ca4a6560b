"""The times at which each condition's trajectory is recorded and linearised."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

EVEN_STEPS = 14  # over the whole time course
STEPS_PER_SWING = 6  # more, whenever some state moves through its whole range
STEPS_PER_GROWTH = 2  # and whenever one grows e-fold, since errors grow with it
MOST_STEPS = 160
MOST_JUMPS = 40
INSTANT = 1e-9  # of the time course


@dataclass(frozen=True)
class Run:
    """One phase of one condition: nodes as `response` lays them out, from a jump at time 0."""

    phase: int
    lengths: np.ndarray  # (step,)
    jumps: np.ndarray  # (step,) -1, 0 for the start, or 1 + the event's number
    times: np.ndarray  # (node,)
    settles: bool = False  # whether it ends in a steady state
    start: float = 0.0  # the experiment's time at this run's 0

    def halved(self, steps: np.ndarray) -> "Run":
        """With two steps for each of these, which is (step,) and true for no jump."""
        lengths, jumps = (self.lengths / (1 + steps)).repeat(1 + steps), self.jumps.repeat(1 + steps)
        times = self.times.reshape(-1, 2).repeat(1 + steps, axis=0)
        second = (np.cumsum(1 + steps) - 1)[steps]
        times[second - 1, 1] -= lengths[second]
        times[:, 0] = np.where(jumps < 0, times[:, 1] - 2 * lengths / 3, times[:, 0])
        return replace(self, lengths=lengths, jumps=jumps, times=times.ravel())


def rounded(times: np.ndarray) -> np.ndarray:
    """CVODE refuses to go on from a switch at time 0.3 to an output at 0.30000000000000004."""
    return np.array([float(f"{time:.12g}") for time in times])


def pilot_times(end: float, measured: np.ndarray) -> np.ndarray:
    return np.unique(rounded(np.concatenate([np.linspace(0, end, 241), np.geomspace(1e-5 * end, end, 40), measured])))


def thinned(times: np.ndarray, most: int) -> np.ndarray:
    times = np.unique(times)
    return times if len(times) <= most else times[np.linspace(0, len(times) - 1, most).round().astype(int)]


def knots(measured: np.ndarray) -> np.ndarray:
    """Where a hidden input may bend: at the measured times, and inside the longest gaps between them."""
    chosen = thinned(np.append(measured, 0.0), 16)
    wanted = int(np.clip(3 * len(chosen) - 2, 11, 19))
    gaps, parts = np.diff(chosen), np.ones(len(chosen) - 1, int)
    for _ in range(wanted - len(chosen)):
        parts[np.argmax((gaps / parts / gaps.max()).round(4))] += 1
    inner = [start + gap * np.arange(count) / count for start, gap, count in zip(chosen, gaps, parts, strict=False)]
    return rounded(np.append(np.concatenate(inner), chosen[-1]))


def lay_out(
    phase: int, times: np.ndarray, course: np.ndarray, fired: np.ndarray, wanted: Sequence[float], finite: float
) -> Run:
    """Steps through the `wanted` times, shorter where the pilot `course` (scaled state, time) moves fast.

    `fired` is (event, time). After `finite` the run only waits for a steady state.
    """
    end = times[-1]
    instant = INSTANT * (finite or end)
    firings = sorted({(time, 1 + event) for event, row in enumerate(fired) for time in row[row >= 0]})
    firings = firings if len(firings) <= MOST_JUMPS else []
    moved = np.minimum(np.abs(np.diff(course)).max(axis=0), 1.0) * STEPS_PER_SWING
    growth = np.diff(np.log(np.abs(course) + 1e-6)).max(axis=0) - 3 * np.diff(np.log(times + instant))
    moved = np.maximum(moved, STEPS_PER_GROWTH * np.minimum(growth, 2.0))
    moved[np.searchsorted(times, [time for time, _ in firings]).clip(1, len(moved)) - 1] = 0.0
    even = np.diff(np.minimum(times, finite)) * EVEN_STEPS / finite if finite else np.diff(times) / end
    effort = np.append(0.0, np.cumsum(moved + even + 1e-9))
    effort *= min(1.0, MOST_STEPS / effort[-1])
    first = finite / EVEN_STEPS if finite else 0.0
    waiting = end / 4.0 ** np.arange(16)
    fixed = np.array([0.0, first / 16, first / 4, *wanted, *waiting[waiting > finite], end])
    # An event at the start shows in the states at time 0 if its trigger held then, and else only just after.
    at_start = sorted((4 * instant * (fired[jump - 1, 0] < 0), jump) for time, jump in firings if time <= 3 * instant)
    del firings[: len(at_start)]
    for time, _ in firings:
        fixed = np.append(fixed[np.abs(fixed - time) > 3 * instant], [time - instant, min(time + first / 4, end)])
    fixed = np.unique(fixed[(fixed >= 0) & (fixed <= end)])
    fixed = fixed[np.append(True, np.diff(fixed) > 1e-6 * fixed[1:])] if not firings else fixed
    marks = np.interp(fixed, times, effort)
    lengths, jumps, nodes = [0.0] * (1 + len(at_start)), [0, *(jump for _, jump in at_start)], [0.0, 0.0]
    for time, _ in at_start:
        nodes += [nodes[-1], time]
    for edge, low, high in zip(fixed[1:], marks, marks[1:], strict=False):
        inner = np.interp(np.linspace(low, high, int(high - low + 0.7) + 1)[1:-1], effort, times)
        for time in (*inner, edge):
            if time - nodes[-1] > instant:
                lengths.append(time - nodes[-1])
                jumps.append(-1)
                nodes += [nodes[-1] + lengths[-1] / 3, time]
        while firings and firings[0][0] - instant <= edge:
            time, jump = firings.pop(0)
            lengths.append(0.0)
            jumps.append(jump)
            nodes += [nodes[-1], time + instant]
    return Run(phase, np.array(lengths), np.array(jumps), np.array(nodes), end > 2 * finite and jumps[-1] < 0)


@dataclass(frozen=True)
class Course:
    """One condition. Its columns of a trajectory are its runs' nodes and then its distinct measured times."""

    runs: tuple[Run, ...]
    lengths: np.ndarray
    jumps: np.ndarray
    nodes: slice
    samples: slice
    rows: np.ndarray  # its measurements
    requests: tuple[tuple[list[float], np.ndarray], ...]  # each run's times to simulate, and each column's among them

    @property
    def main(self) -> slice:
        """The nodes after pre-equilibration and the start."""
        return slice(self.nodes.stop - len(self.runs[-1].times) + 1, self.nodes.stop)


class Grid:
    """All conditions side by side: the columns of a trajectory are every node, and then every sample.

    Each column has the experiment's `time`, and that `elapsed` since its run began. The measurements' are the latter.
    """

    def __init__(self, runs: Sequence[Sequence[Run]], condition: np.ndarray, time: np.ndarray) -> None:
        self.size = sum(len(run.times) for each in runs for run in each)
        self.courses: list[Course] = []
        self.node_of = np.zeros(len(time), np.int64)  # each measurement's nearest end of a step
        self.sample_of = np.zeros(len(time), np.int64)
        node, sample, sampled = 0, self.size, []
        for number, phases in enumerate(runs):
            rows = np.flatnonzero(condition == number)
            measured, which = np.unique(time[rows], return_inverse=True)
            nodes = slice(node, node + sum(len(run.times) for run in phases))
            requests = []
            for run in phases:
                asked = np.append(run.times, measured) if run is phases[-1] else run.times
                distinct, place = np.unique(rounded(asked), return_inverse=True)
                requests.append((distinct.tolist(), place))
            ends = phases[-1].times[1::2]
            nearest = len(ends) - 1 - np.abs(ends[::-1] - measured[:, None]).argmin(axis=1)
            self.node_of[rows] = nodes.stop - 2 * len(ends) + 2 * nearest[which] + 1
            self.sample_of[rows] = sample + which
            lengths, jumps = (np.concatenate([getattr(run, part) for run in phases]) for part in ("lengths", "jumps"))
            samples = slice(sample, sample + len(measured))
            self.courses.append(Course(tuple(phases), lengths, jumps, nodes, samples, rows, tuple(requests)))
            sampled.append(measured)
            node, sample = nodes.stop, samples.stop
        flat = [(number, run) for number, phases in enumerate(runs) for run in phases]
        of_samples = np.repeat(np.arange(len(runs)), [len(each) for each in sampled])
        counts = [len(run.times) for _, run in flat]
        self.elapsed = np.concatenate([run.times for _, run in flat] + sampled)
        starts = np.array([phases[-1].start for phases in runs])
        self.time = self.elapsed + np.append(np.repeat([run.start for _, run in flat], counts), starts[of_samples])
        self.phase = np.append(np.repeat([run.phase for _, run in flat], counts), of_samples)
        self.condition = np.append(np.repeat([number for number, _ in flat], counts), of_samples)
        self.lengths = np.concatenate([course.lengths for course in self.courses])
        self.jumps = np.concatenate([course.jumps for course in self.courses])
        self.running = self.phase[: self.size] < len(runs)
        self.flowing = np.repeat(self.jumps < 0, 2)  # the nodes where a push is a rate
        # Radau's quadrature, as each node's share of the measured time.
        duration = np.outer(self.lengths, [0.75, 0.25]).ravel() * self.running
        self.duration = duration / np.bincount(self.condition[: self.size], duration)[self.condition[: self.size]]
        self.duration /= len(runs)

    def halved(self, steps: np.ndarray) -> "Grid":
        """With two steps for each of these (step,), but for jumps and pre-equilibration."""
        steps, chains = steps & (self.jumps < 0), []
        for course in self.courses:
            *before, main = course.runs
            chains.append([*before, main.halved(steps[course.main.start // 2 : course.main.stop // 2])])
        return Grid(chains, self.condition[self.sample_of], self.elapsed[self.sample_of])

    def with_samples(self, nodes: np.ndarray) -> np.ndarray:
        """All columns (row, column) from the nodes' alone, by straight lines between the steps' ends."""
        samples = [
            [np.interp(self.time[course.samples], self.time[course.main][::2], row[course.main][::2]) for row in nodes]
            for course in self.courses
        ]
        return np.hstack([nodes, *samples])
