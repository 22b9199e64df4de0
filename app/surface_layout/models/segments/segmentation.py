"""Multiple segmentations: superpixels grouped by their same-label likelihoods (section 5.2, Figure 8)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surface_layout.core.arrays import Floats, Ints, kernel


@dataclass(frozen=True)
class Graph:
    """Superpixel i touches neighbours[starts[i] : starts[i + 1]]."""

    starts: Ints
    neighbours: Ints
    log_odds: Floats  # for each entry of `neighbours`: log p / (1 - p) that the two have one label

    @classmethod
    def of(cls, count: int, pairs: Ints, log_odds: Floats) -> Graph:
        order = np.argsort(pairs.ravel(), kind="stable")
        starts = np.append(0, np.cumsum(np.bincount(pairs.ravel(), minlength=count)))
        return cls(starts, pairs[:, ::-1].ravel()[order], log_odds[order // 2].astype(np.float64).clip(-9, 9))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def pairs(self) -> tuple[Ints, Floats]:
        """Each adjacent pair once, and its log odds."""
        once = self._tails < self.neighbours
        return np.column_stack([self._tails[once], self.neighbours[once]]), self.log_odds[once]

    def within(self, members: Ints) -> Graph:
        """The graph of these superpixels, given in rising order, numbered from 0."""
        number = np.full(len(self), -1, self.neighbours.dtype)
        number[members] = np.arange(len(members))
        tails, heads = number[self._tails], number[self.neighbours]
        kept = (tails >= 0) & (heads >= 0)
        return Graph(np.searchsorted(tails[kept], np.arange(len(members) + 1)), heads[kept], self.log_odds[kept])

    def components(self, colours: Ints) -> Ints:
        """The segmentation into connected regions of one colour."""
        from scipy.sparse import csgraph, csr_array  # slow to import, and the usual method does without

        alike = colours[self._tails] == colours[self.neighbours]
        links = csr_array((alike[alike], (self._tails[alike], self.neighbours[alike])), shape=(len(self), len(self)))
        return csgraph.connected_components(links, directed=False)[1]

    @cached_property
    def _tails(self) -> Ints:
        return np.repeat(np.arange(len(self)), np.diff(self.starts))


def segment(graph: Graph, segment_counts: Sequence[int], seed: int) -> Ints:
    """(len(segment_counts), n): each superpixel's segment. Every segment is connected."""
    assignments = _grow(graph.starts, graph.neighbours, np.exp(graph.log_odds), np.array(segment_counts), seed)
    for assignment in assignments:
        _minimise(graph.starts, graph.neighbours, graph.log_odds, assignment)
    return assignments


@kernel
def _grow(starts: Ints, neighbours: Ints, odds: Floats, segment_counts: Ints, seed: int) -> Ints:
    np.random.seed(seed)  # noqa: NPY002 (numba's own generator, one per thread)
    count = len(starts) - 1
    assignments = np.full((len(segment_counts), count), -1, np.int32)
    differ = 1 / (1 + odds)
    joint_odds = np.ones(segment_counts.max())
    for run, segment_count in enumerate(segment_counts):
        assignment = assignments[run]
        waiting = np.random.permutation(count)  # noqa: NPY002
        for k in range(min(segment_count, count)):
            assignment[waiting[k]] = k
        waiting = waiting[segment_count:]
        # Taken literally, the figure waits thousands of rounds for an unlikely join. Scaling all
        # chances up when a round stalls keeps their order and ends in tens of rounds.
        speed_up = 1.0
        while len(waiting):
            left = 0
            for i in waiting:
                all_differ = 1.0
                for j in range(starts[i], starts[i + 1]):
                    k = assignment[neighbours[j]]
                    if k >= 0:
                        all_differ *= differ[j]
                        joint_odds[k] *= odds[j]
                best, best_odds = -1, -1.0
                for j in range(starts[i], starts[i + 1]):
                    k = assignment[neighbours[j]]
                    if k >= 0:
                        if joint_odds[k] > best_odds and (best < 0 or joint_odds[k] != 1.0):
                            best, best_odds = k, joint_odds[k]
                        joint_odds[k] = 1.0
                if best >= 0 and (speed_up > 1e9 or np.random.random() < speed_up * all_differ * best_odds):  # noqa: NPY002
                    assignment[i] = best
                else:
                    waiting[left] = i
                    left += 1
            if left > 0.97 * len(waiting):
                speed_up *= 2
            waiting = waiting[:left]
    return assignments


@kernel
def _minimise(starts: Ints, neighbours: Ints, log_odds: Floats, assignment: Ints) -> None:
    """Move single superpixels until none can lower the energy without splitting or emptying a segment."""
    count = len(assignment)
    pull = np.zeros(assignment.max() + 1)
    seen, queue = np.zeros(count, np.int32), np.empty(count, np.int32)
    settled = np.zeros(count, np.bool_)  # nothing better among its neighbours' present segments
    searches, moved = 0, True
    while moved:
        moved = False
        for i in range(count):
            if settled[i]:
                continue
            around = neighbours[starts[i] : starts[i + 1]]
            for j in range(starts[i], starts[i + 1]):
                pull[assignment[neighbours[j]]] += log_odds[j]
            best = assignment[i]
            for other in around:
                if pull[assignment[other]] > pull[best] + 1e-9:
                    best = assignment[other]
            for other in around:
                pull[assignment[other]] = 0.0
            if best == assignment[i]:
                settled[i] = True
                continue
            searches += 2
            if _holds_together_without(i, starts, neighbours, assignment, seen, queue, searches):
                assignment[i] = best
                moved = True
                for other in around:
                    settled[other] = False


@kernel
def _holds_together_without(
    i: int, starts: Ints, neighbours: Ints, assignment: Ints, seen: Ints, queue: Ints, stamp: int
) -> bool:
    """Search from one of i's neighbours in its segment until all the others are reached."""
    wanted = 0
    for other in neighbours[starts[i] : starts[i + 1]]:
        if assignment[other] == assignment[i]:
            seen[other], queue[0] = stamp - 1, other
            wanted += 1
    if wanted == 0:
        return False
    seen[i] = seen[queue[0]] = stamp
    wanted -= 1
    done, size = 0, 1
    while wanted and done < size:
        for j in range(starts[queue[done]], starts[queue[done] + 1]):
            other = neighbours[j]
            if seen[other] != stamp and assignment[other] == assignment[i]:
                wanted -= seen[other] == stamp - 1
                seen[other], queue[size] = stamp, other
                size += 1
        done += 1
    return wanted == 0
