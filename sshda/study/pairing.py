"""Rows that describe the same object in the target and in a source, and what a split may do with them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import adjusted_rand_score

from sshda.domain import Domain
from sshda.ids import find_ids, read_ids
from sshda.labels import UNLABELED, Codes
from sshda.numerics.sampling import places_in_class
from sshda.runtime.options import option

Rows = NDArray[np.intp]

_ENOUGH_TO_JUDGE = 50  # objects labelled on both sides; unrelated labels then pass for related once in a thousand
_LEAST_AGREEMENT = 0.2  # in adjusted Rand index, which does not depend on what the classes are called


class Pairing:
    """The shared objects of a task. They are either `apart`, never in both domains, or `linked` by their ids.

    Rows that describe one object share a number. A source row that the target lacks has −1.
    """

    def __init__(self, paired: Any, target: Domain, sources: dict[str, Domain], n_classes: int) -> None:
        self.notes: list[str] = []
        self._y, self._codes, self._n_classes = target.y, [each.y for each in sources.values()], n_classes
        self._target_objects = np.arange(len(target.y))
        is_auto = isinstance(paired, str) and paired == "auto"
        self.linked = [is_auto and self._shares_objects(target, source, name) for name, source in sources.items()]
        self._objects = [
            self._by_id(target.ids, source.ids) if is_linked else self._apart(paired, source.y, name)
            for (name, source), is_linked in zip(sources.items(), self.linked, strict=True)
        ]
        self.apart = [
            bool(not link and (each >= 0).any()) for link, each in zip(self.linked, self._objects, strict=True)
        ]

        told = [self._objects[i][self._codes[i] != UNLABELED] for i in np.flatnonzero(self.linked)]
        self.given_away = np.isin(self._target_objects, np.concatenate([[], *told]))
        """The target rows whose label a source would tell."""
        if any(self.linked):
            self.notes.append(
                "Rows with the same id are taken for one object, and stay in both domains. No row is scored while a "
                f"source holds its label. If the ids are unrelated, set {option('paired', False)}."
            )

    def divide(self, rng: np.random.Generator, source_rows: float) -> tuple[NDArray[np.bool_], list[Rows]]:
        """The mask of rows left to the target, and the rows left to each source.

        A source that is kept apart gets a third of each class's shared objects. Labels are scarce, so those that the
        target has not labelled go first, and one labelled object of each class never goes.
        """
        given = np.zeros(len(self._y), bool)
        if any(self.apart):
            order, is_known = rng.random(len(self._y)), self._y != UNLABELED
            labeled = self._target_objects[is_known]
            order[labeled] += 1
            order[labeled[places_in_class(self._y[is_known], -order[labeled]) == 0]] = np.inf
            for index in np.flatnonzero(self.apart):
                objects, codes = self._objects[index], self._codes[index]
                usable = (objects >= 0) & (codes != UNLABELED) & (codes < self._n_classes)
                shared, codes = objects[usable], codes[usable]
                share = np.clip(np.bincount(codes)[codes] // 3, 1, source_rows)
                given[shared[(places_in_class(codes, order[shared]) < share) & np.isfinite(order[shared])]] = True
        offered = [
            np.flatnonzero((objects < 0) | given[objects]) if apart else np.arange(len(objects))
            for objects, apart in zip(self._objects, self.apart, strict=True)
        ]
        return ~given[self._target_objects], offered

    def withhold(self, offered: list[Rows], target: Rows, test: Rows) -> list[Rows]:
        """Each source's rows, less those that label a `test` row or, if it is kept apart, describe a `target` row."""
        kept = []
        for rows, objects, codes, apart in zip(offered, self._objects, self._codes, self.apart, strict=True):
            is_shared = np.isin(objects[rows], self._target_objects[target if apart else test])
            kept.append(rows[~(is_shared & (apart | (codes[rows] != UNLABELED)))])
        return kept

    def _shares_objects(self, target: Domain, source: Domain, name: str) -> bool:
        """Whether both have some of the same ids, and the labels do not show that to be a coincidence."""
        if target.ids is None or source.ids is None:
            return False
        twins = find_ids(source.ids, target.ids)
        both = (twins >= 0) & source.labeled & target.labeled[twins]
        if (
            both.sum() < _ENOUGH_TO_JUDGE
            or adjusted_rand_score(target.y[twins[both]], source.y[both]) > _LEAST_AGREEMENT
        ):
            return bool((twins >= 0).any())
        self.notes.append(
            f"The target and {name} have ids in common, but label them unlike. That is taken for a coincidence, and "
            "no method gets these ids."
        )
        return False

    def _by_id(self, target_ids: Any, source_ids: Any) -> Rows:
        first = find_ids(target_ids, target_ids)
        self._target_objects = np.where(first < 0, np.arange(len(first)), first)
        return find_ids(source_ids, target_ids)

    def _apart(self, paired: Any, codes: Codes, name: str) -> Rows:
        y = self._y
        if isinstance(paired, str) and paired == "auto":
            paired = len(codes) == len(y) and (codes == y)[y != UNLABELED].all()
            if paired:
                self.notes.append(
                    f"The target and {name} have the same labels in the same order, so their rows are taken to "
                    "describe the same objects, and no split puts one in both. If they do not, set "
                    f"{option('paired', False)}."
                )
        if isinstance(paired, bool | np.bool_):
            if paired and len(codes) != len(y):
                raise ValueError(
                    f"{option('paired', True)} pairs rows by position, but X has {len(y)} rows and {name}.X has "
                    f"{len(codes)}. Give {option('paired')} the ids of both."
                )
            return np.arange(len(y)) if paired else np.full(len(codes), -1)
        if not isinstance(paired, tuple | list) or [np.shape(ids) for ids in paired] != [y.shape, codes.shape]:
            raise ValueError(
                f"paired must be 'auto', True, False, or (target_ids, source_ids) with an id for each row of X "
                f"({len(y)}) and of {name}.X ({len(codes)})."
            )
        target_ids, source_ids = (read_ids(ids, "paired") for ids in paired)
        if ((objects := self._by_id(target_ids, source_ids)) < 0).all():
            raise ValueError(
                f"The ids have none in common: the target's begin {target_ids[:3].tolist()} and the source's "
                f"{source_ids[:3].tolist()}. Write them alike, or set {option('paired', False)}."
            )
        return objects
