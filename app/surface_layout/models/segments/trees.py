"""Boosted decision trees as plain arrays (section 6)."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from surface_layout.core.arrays import Floats, Ints, kernel

Cues = dict[str, Floats]  # by name: one value per pair of superpixels, or per segment

_BLOCK = 512  # samples that walk a tree side by side; their cues stay in the cache


@dataclass(frozen=True)
class Trees:
    """One or more sums of trees. Cues are found by name, so a later release may add or reorder them."""

    cue_names: np.ndarray  # (c,) text
    output_names: np.ndarray  # (o,) text
    start_cue: Ints  # (o,): the cue whose value each sum starts from, or -1 for zero
    root: Ints  # (t,): each tree's first node
    depth: Ints  # (t,)
    output: Ints  # (t,): the sum that each tree adds to
    cue: Ints  # (nodes,)
    threshold: Floats  # (nodes,): above it a sample goes to left + 1; infinite at a leaf
    left: Ints  # (nodes,): a leaf points to itself
    value: Floats  # (nodes,)

    def __post_init__(self) -> None:
        """The kernel checks no bounds, so nothing may point outside the arrays."""
        nodes, cues, outputs = len(self.left), len(self.cue_names), len(self.output_names)
        sound = (
            len(self.cue) == len(self.threshold) == len(self.value) == nodes
            and len(self.root) == len(self.depth) == len(self.output)
            and len(self.start_cue) == outputs
            and _within(self.start_cue + 1, cues + 1)
            and _within(self.root, nodes)
            and _within(self.output, outputs)
            and _within(self.cue, cues)
            and _within(self.left, nodes)
            and _within(self.left + (self.threshold != np.inf), nodes)
            and np.isfinite(self.value).all()
        )
        if not sound:
            raise ValueError("the tree arrays do not fit together")

    def scores(self, cues: Cues) -> Floats:
        """(outputs, samples): log odds."""
        return self.scores_of(np.array([cues[name] for name in self._names], np.float32))

    def scores_of(self, table: Floats) -> Floats:
        """The same, from a (cues, samples) float32 table in the order of `cue_names`."""
        scores = np.where(self.start_cue[:, None] >= 0, table[self.start_cue], np.float32(0))
        _add_trees(scores, table, self.root, self.depth, self.output, *self._nodes, self.value)
        return scores

    def to_bytes(self) -> bytes:
        content = io.BytesIO()
        np.savez_compressed(content, **{field.name: getattr(self, field.name) for field in fields(self)})
        return content.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Trees:
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            return cls(**{field.name: arrays[field.name] for field in fields(cls)})

    @classmethod
    def joined(cls, parts: Sequence[Trees]) -> Trees:
        """Several sets of trees as one. Outputs of the same name become one sum."""
        cue_place = {name: i for i, name in enumerate(dict.fromkeys(name for part in parts for name in part._names))}
        # The last entry is for "no start cue".
        places = [np.array([*map(cue_place.get, part._names), -1], np.int32) for part in parts]
        start_cue = {
            str(name): place[cue]
            for part, place in zip(parts, places, strict=True)
            for name, cue in zip(part.output_names, part.start_cue, strict=True)
        }
        names = list(start_cue)
        first_node = np.cumsum([0, *(len(part.left) for part in parts)])
        return cls(
            cue_names=np.array(list(cue_place)),
            output_names=np.array(names),
            start_cue=np.array(list(start_cue.values()), np.int32),
            root=np.concatenate([part.root + first_node[i] for i, part in enumerate(parts)]).astype(np.int32),
            depth=np.concatenate([part.depth for part in parts]),
            output=np.array([names.index(name) for part in parts for name in part.output_names[part.output]], np.int32),
            cue=np.concatenate([place[part.cue] for part, place in zip(parts, places, strict=True)]),
            threshold=np.concatenate([part.threshold for part in parts]),
            left=np.concatenate([part.left + first_node[i] for i, part in enumerate(parts)]).astype(np.int32),
            value=np.concatenate([part.value for part in parts]),
        )

    @cached_property
    def _names(self) -> list[str]:
        return [str(name) for name in self.cue_names]

    @cached_property
    def _nodes(self) -> tuple[Ints, Floats, Ints]:
        return self.cue.astype(np.uint32), self.threshold.astype(np.float32), self.left.astype(np.uint32)


def sigmoid(scores: Floats) -> Floats:
    return 1 / (1 + np.exp(-scores.clip(-30, 30)))


def _within(indices: Ints, count: int) -> bool:
    return indices.dtype.kind in "iu" and bool(((indices >= 0) & (indices < count)).all())


@kernel
def _add_trees(
    scores: Floats,
    table: Floats,
    root: Ints,
    depth: Ints,
    output: Ints,
    cue: Ints,
    threshold: Floats,
    left: Ints,
    value: Floats,
) -> None:
    # All samples take one step at a time, with no branch to mispredict and no step waiting for the last.
    at = np.empty(_BLOCK, np.uint32)
    for first in range(0, table.shape[1], _BLOCK):
        count = min(_BLOCK, table.shape[1] - first)
        block = table[:, first : first + count]
        for tree in range(len(root)):
            top = root[tree]
            row, limit, branch = block[cue[top]], threshold[top], left[top]
            for i in range(count):
                at[i] = branch + (row[i] > limit)
            for _ in range(depth[tree] - 1):
                for i in range(count):
                    node = at[i]
                    at[i] = left[node] + (block[cue[node], i] > threshold[node])
            total = scores[output[tree], first : first + count]
            for i in range(count):
                total[i] += value[at[i]]
