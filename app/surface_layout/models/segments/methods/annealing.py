"""Simulated annealing over segmentations (section 9.2, Eq. 4).

The paper scores one move at a time. Here a temperature's moves are drawn together, on segments
that no other of them touches, so that one pass of the cues and trees scores them all.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from surface_layout.core.arrays import Floats, Ints
from surface_layout.core.classes import ROWS, normalise_answers
from surface_layout.models.segments.analysis import Analysis
from surface_layout.models.segments.model import MAJORITY
from surface_layout.models.segments.segmentation import Graph, segment
from surface_layout.models.segments.segments import Segments
from surface_layout.models.segments.trees import sigmoid

FIRST_TEMPERATURE = 0.01  # of the first energy
COOLING = 0.95
ROUNDS = 100


@dataclass(frozen=True)
class Annealed:
    assignment: Ints  # each superpixel's final segment
    average: Floats  # (answers, superpixels), over every segment that was ever accepted
    energies: tuple[float, float]  # first and last


@dataclass(frozen=True)
class _Move:
    old: tuple[int, ...]  # the numbers of the segments that go
    new: tuple[Ints, ...]  # the superpixels of each that comes


def anneal(analysis: Analysis, seed: int) -> Annealed:
    rng, graph = np.random.default_rng(seed), analysis.graph()
    count = len(graph)
    own = analysis.classify_each(np.arange(count))
    main = own[ROWS["main"]].argmax(axis=0)
    assignment = graph.components(np.where(main == 1, 3 + own[ROWS["subclass"]].argmax(axis=0), main))

    first = [np.flatnonzero(assignment == number) for number in range(assignment.max() + 1)]
    first_terms, answers, purity = _score(analysis, first)
    terms = dict(enumerate(first_terms))
    total, next_number = first_terms.sum(), len(first)
    first_energy = -math.log(total)
    votes = Segments.of(first).spread((purity * answers).T, count)

    for round_ in range(ROUNDS):
        temperature = FIRST_TEMPERATURE * first_energy * COOLING**round_
        moves = _propose(graph, assignment, list(terms), rng)
        if not moves:
            continue
        new_terms, answers, purity = _score(analysis, [members for move in moves for members in move.new])
        stop = 0
        for move in moves:
            start, stop = stop, stop + len(move.new)
            after = total - sum(terms[number] for number in move.old) + new_terms[start:stop].sum()
            if math.log(total / after) > -temperature * math.log(1 - rng.random()):
                continue
            total = after
            for number in move.old:
                del terms[number]
            for place, members in enumerate(move.new, start):
                assignment[members], terms[next_number] = next_number, new_terms[place]
                votes[members] += purity[place] * answers[:, place]
                next_number += 1

    assignment = np.unique(assignment, return_inverse=True)[1]
    energies = first_energy, -math.log(total)
    return Annealed(assignment, normalise_answers(votes.T.copy()), energies)


def _score(analysis: Analysis, members: Sequence[Ints]) -> tuple[Floats, Floats, Floats]:
    """Each segment's term of Eq. 4, its answers, and the share of it that is expected to have the majority label."""
    segments, superpixels = Segments.of(members), analysis.measured.superpixels
    cues = analysis.cues.of_segments(segments)
    answers, purity = analysis.classify(cues), sigmoid(analysis.model.trees(MAJORITY).scores(cues)[0])
    area = segments.totals(superpixels.area[:, None])[:, 0] / superpixels.index.size
    return area * answers[ROWS["main"]].max(axis=0) * purity, answers, purity


def _propose(graph: Graph, assignment: Ints, numbers: list[int], rng: np.random.Generator) -> list[_Move]:
    pairs = graph.pairs()[0]
    tails, heads = np.concatenate([pairs, pairs[:, ::-1]]).T
    free = np.zeros(max(numbers) + 1, bool)
    free[numbers] = True
    moves = []
    for number in rng.permutation(numbers).tolist():
        if not free[number]:
            continue
        free[number] = False
        part = np.flatnonzero(assignment == number)
        rest: tuple[Ints, ...] = ()
        if len(part) > 1 and rng.random() < 0.5:
            halves = segment(graph.within(part), [2], int(rng.integers(2**31)))[0]
            part, rest = part[halves == 0], (part[halves == 1],)
            if rng.random() < 0.5:
                moves.append(_Move((number,), (part, *rest)))
                continue
        # Join the segment, or the part split from it, to a neighbour.
        inside = np.zeros(len(graph), bool)
        inside[part] = True
        touched = assignment[heads[inside[tails]]]
        touched = touched[free[touched]]
        if len(touched):
            other = int(touched[rng.integers(len(touched))])
            free[other] = False
            moves.append(_Move((number, other), (np.flatnonzero(inside | (assignment == other)), *rest)))
    return moves
