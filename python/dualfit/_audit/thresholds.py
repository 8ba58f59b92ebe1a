"""Cut-offs for another classifier's scores."""

from collections.abc import Callable, Collection
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._base.arguments import as_seed
from .._base.arrays import Floats
from .._certificate import certify_options, to_certificate, warn_if_not_certified
from .._data.columns import Column, TextColumn, as_column, factorize
from .._data.tables import as_table, check_order, sensitive_columns
from .._data.targets import as_numbers, as_weights, class_targets
from .._estimators import ConstrainedEstimator, trained_of
from .._fitting import Rows, Trained
from .._fitting.posing import task_of
from .._fitting.units import unit_column
from .._measure.tree import Measure, Names, as_names
from .._report.groups import ranked
from .._report.rates import column_of
from .._requirements import Requirements
from .._result import pass_on, to_result, warn_if_unmet
from .answers import as_data

_UNCHECKED = "This assumes that none of these rows trained the model that scored them."


def _named_columns(X: Any, sensitive_features: Any, names: Collection[str]) -> dict[str, Column]:
    columns = sensitive_columns(sensitive_features)
    if wanted := [name for name in names if name not in columns]:
        table = as_table(X)
        if absent := [name for name in wanted if name not in table.names]:
            raise ValueError(f"Column {absent[0]!r} is in neither X nor sensitive_features.")
        columns |= {name: column_of(table, name) for name in wanted}
    return columns


def _groups(columns: dict[str, Column], rows: int) -> tuple[NDArray[np.intp], list[Any]]:
    """Each row's group, and each group's level, or its tuple of levels."""
    groups, keys = np.zeros(rows, np.intp), [tuple[Any, ...]()]
    for name, column in columns.items():
        codes, texts = ranked(column)
        if len(codes) != rows:
            raise ValueError(f"Column {name!r} has {len(codes)} rows, but X has {rows}.")
        if (codes < 0).any():
            row = codes.argmin()
            raise ValueError(f"Column {name!r} is missing in row {row}, so no cut-off applies.")
        levels = texts if isinstance(column, TextColumn) else list(map(_whole, texts))
        used, groups = np.unique(groups * len(levels) + codes, return_inverse=True)
        keys = [(*keys[each // len(levels)], levels[each % len(levels)]) for each in used.tolist()]
    return groups, [key[0] for key in keys] if len(columns) == 1 else keys


def _whole(text: str) -> int:
    if not text.removeprefix("-").isdecimal():
        raise ValueError(f"`by` names continuous numbers, such as {text}. Cut them into bands.")
    return int(text)


def _own_columns(estimator: Any, X: Any) -> Any:
    """It need not have seen the groups."""
    names = getattr(estimator, "feature_names_in_", None)
    return X[list(names)] if names is not None and {*names} < {*getattr(X, "columns", ())} else X


def _score(estimator: Any, X: Any, positive: int) -> Floats:
    """The probability of that class, or else the decision function, which is turned its way."""
    X = _own_columns(estimator, X)
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(X), float)[:, positive]
    scores = np.asarray(estimator.decision_function(X), float)
    return scores if positive else -scores


def _ours(estimator: Any, X: Any) -> tuple[Trained, Any] | None:
    """The dualfit model inside a frozen estimator, a search or a pipeline, and X as it reads it."""
    if isinstance(estimator, ConstrainedEstimator):
        return trained_of(estimator), X
    if isinstance(estimator, FrozenEstimator):
        return _ours(estimator.estimator, X)
    if isinstance(estimator, Pipeline):
        X = _own_columns(estimator, X)
        return _ours(estimator[-1], estimator[:-1].transform(X) if len(estimator) > 1 else X)
    inner = getattr(estimator, "best_estimator_", None)
    return None if inner is None else _ours(inner, X)


def _vet_rows(frozen: Any, X: Any, y: Any, unit: Any) -> tuple[Any, bool]:
    """Their unit, by default the model's own; and whether it has checked that they are new."""
    if (found := _ours(frozen, X)) is None:
        return unit, False
    trained, read = replace(found[0], requirements=Requirements.read(None, None)), found[1]
    if unit is None and (unit := trained.unit) is not None and unit not in as_table(X).names:
        raise ValueError(
            "The model was trained on rows that belong together, and a certificate must count "
            "each unit once. Say with unit= who or what each of these rows belongs to."
        )
    data = trained.labeled_data(Rows(read, y))
    return unit, _core.refuse_seen_rows(trained.model, data, trained.threads)


def _inner_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class Thresholds(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier of two classes that cuts another's scores, so as to meet limits on rates.

    Parameters
    ----------
    estimator
        Its scores are cross-fitted, unless it is a ``FrozenEstimator``, which must not have seen
        the rows. With None, the score is the one column of X that is not otherwise named.
    constraints, objective
        On rates. The objective is by default the error rate.
    by
        Columns of X or of ``sensitive_features``, whose groups get a cut-off each.
    confidence
        Such as 0.95: choose cut-offs that are certified. An estimator that is not frozen is then
        fitted on half of the rows, and the cut-offs on the rest.
    random_state
        Seeds the folds and the halves; by default 0.
    cv
        The number of folds for cross-fitting, or a splitter, or splits that test each row once.
    pos_label
        The class that rates count, and that a higher score favours. By default ``classes_[1]``.

    Attributes
    ----------
    thresholds_
        The cut-off, or with `by` a dict of them. A score above it gives the positive class.
    result_, certificate_
        As for `ConstrainedClassifier`. "optimal" means that no other cut-offs do better.
    estimator_
        The fitted estimator.
    """

    estimator_: Any

    __metadata_request__fit: ClassVar = {"sensitive_features": True, "unit": True}
    __metadata_request__predict: ClassVar = {"sensitive_features": True}

    def __init__(
        self,
        estimator: Any = None,
        constraints: Any = None,
        objective: Measure | str | None = None,
        by: Names = None,
        confidence: float | None = None,
        random_state: Any = None,
        *,
        cv: Any = 5,
        pos_label: Any = None,
    ) -> None:
        self.estimator = estimator
        self.constraints = constraints
        self.objective = objective
        self.by = by
        self.confidence = confidence
        self.random_state = random_state
        self.cv = cv
        self.pos_label = pos_label

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        sensitive_features: Any = None,
        *,
        unit: Any = None,
        max_weight: float | None = None,
    ) -> Self:
        """Finds the cut-offs. A certificate on unequal weights needs the greatest, `max_weight`."""
        check_order(
            X, y=y, sample_weight=sample_weight, sensitive_features=sensitive_features, unit=unit
        )
        required, by = Requirements.read(self.objective, self.constraints), as_names(self.by, "by")
        targets, classes = class_targets(y, None)
        X, _ = indexable(X, targets) if self.estimator is not None else (X, None)
        if len(classes) != 2:
            raise ValueError(
                f"Only binary classification is supported. y has {len(classes)} class(es), and a "
                "cut-off parts two. For more, use ConstrainedClassifier."
            )
        positive = int(task_of(classes, self.pos_label).positive != 0)
        rows, seed = len(targets), as_seed(self.random_state or 0)
        weights = as_weights(sample_weight, rows)
        unseen_for_sure = self.estimator is not None
        if self.confidence is not None and isinstance(self.estimator, FrozenEstimator):
            unit, unseen_for_sure = _vet_rows(self.estimator, X, y, unit)
        named = sorted({*by, *required.columns(), *unit_column(unit)})
        columns = _named_columns(X, sensitive_features, named)
        groups, keys = _groups({name: columns[name] for name in by}, rows)
        # A measure with no `by` compares the sensitive features' groups, or else the cut-offs'.
        compared = {*sensitive_columns(sensitive_features)} or {*by}
        data, score_column = as_data(rows, columns, unit, columns.keys() - compared), None
        if self.estimator is None:
            score_column, fitted = self._find_score_column(X, named), None
            scores = as_numbers(column_of(as_table(X), score_column), score_column)
        else:
            given = next((columns[name] for name in unit_column(unit)), unit)
            units = None if unit is None else ranked(as_column(given, "unit", feature=False))[0]
            fitted, scores, unseen = self._fit_scores(
                X, classes[targets.astype(int)], weights, units, seed, positive
            )
            if unseen is not None:
                weights = np.where(unseen, 1.0 if weights is None else weights, 0.0)
        # The core gives the later class to a score above the cut-off.
        order = classes if positive else classes[::-1]
        data.set_targets(targets if positive else 1 - targets, weights, 0)
        options = (
            None
            if self.confidence is None
            else certify_options(self.confidence, seed, max_weight=max_weight)
        )
        cutoffs, result, certificate = _core.fit_thresholds(
            task_of(order, self.pos_label),
            data,
            scores,
            groups,
            len(keys),
            *required.to_core(),
            options,
            0,
        )
        for name in "n_features_in_", "feature_names_in_", "certificate_":
            self.__dict__.pop(name, None)
            if hasattr(fitted, name) and name != "certificate_":
                setattr(self, name, getattr(fitted, name))
        self.estimator_, self.classes_, self._by, self._score_column = (
            fitted,
            classes,
            by,
            score_column,
        )
        self._positive = positive
        self.thresholds_: Any = dict(zip(keys, cutoffs, strict=True)) if by else cutoffs[0]
        self.result_ = to_result(result)
        pass_on(result.warnings, stacklevel=2)
        warn_if_unmet(self.result_, stacklevel=2)
        if certificate is not None:
            self.certificate_ = to_certificate(certificate)
            self.certificate_.notes.extend([] if unseen_for_sure else [_UNCHECKED])
            warn_if_not_certified(self.certificate_, stacklevel=2)
        return self

    @staticmethod
    def _find_score_column(X: Any, named: Collection[str]) -> str:
        others = [name for name in as_table(X).names if name not in named]
        if len(others) != 1:
            raise ValueError(
                "With no estimator, X must hold the score and otherwise only columns that are "
                f"named, but its other columns are {others[:10]}."
            )
        return others[0]

    def _fit_scores(
        self, X: Any, y: NDArray[Any], weights: Floats | None, units: Any, seed: int, positive: int
    ) -> tuple[Any, Floats, NDArray[np.bool_] | None]:
        """The estimator, scores from one that did not see the row, and which rows have one."""
        if isinstance(self.estimator, FrozenEstimator):
            if list(getattr(self.estimator, "classes_", np.unique(y))) != list(np.unique(y)):
                raise ValueError(
                    f"The estimator's classes, {self.estimator.classes_}, are not y's."
                )
            return self.estimator, _score(self.estimator, X, positive), None

        def fitted_on(rows: Any) -> Any:
            more = {} if weights is None else {"sample_weight": weights[rows]}
            return clone(self.estimator).fit(_safe_indexing(X, rows), y[rows], **more)

        scores = np.full(len(y), np.nan)
        for train, test in self._splits(y, units, seed):
            part = fitted_on(train)
            scores[test] = _score(part, _safe_indexing(X, test), positive)
            if self.confidence is not None:  # a certificate is for this very model
                return part, np.nan_to_num(scores), ~np.isnan(scores)
        return fitted_on(np.arange(len(y))), scores, None

    def _splits(self, y: NDArray[Any], units: Any, seed: int) -> Any:
        cv = self.cv if self.confidence is None else 2
        if isinstance(cv, Integral):
            rarest = int(np.bincount(factorize(y)[0]).min())
            if rarest < 2:
                raise ValueError("A class has only 1 sample, so its score cannot be cross-fitted.")
            kind = StratifiedKFold if units is None else StratifiedGroupKFold
            cv = kind(min(int(cv), rarest), shuffle=True, random_state=seed)
        return check_cv(cv).split(np.zeros(len(y)), y, units)

    def predict(self, X: Any, sensitive_features: Any = None) -> NDArray[Any]:
        """The positive class where the score is above its group's cut-off."""
        check_is_fitted(self)
        check_order(X, sensitive_features=sensitive_features)
        if self._score_column is None:
            scores = _score(self.estimator_, X, self._positive)
        else:
            column = _named_columns(X, None, [self._score_column])[self._score_column]
            scores = as_numbers(column, self._score_column)
        if np.isnan(scores).any():
            raise ValueError(
                f"The score is missing in row {np.isnan(scores).argmax()}. Fill it in."
            )
        cutoffs = self.thresholds_
        if self._by:
            columns = _named_columns(X, sensitive_features, self._by)
            groups, keys = _groups({name: columns[name] for name in self._by}, len(scores))
            if unseen := [key for key in keys if key not in cutoffs]:
                raise ValueError(f"The group {unseen[0]!r} has no cut-off, since fit never saw it.")
            cutoffs = np.array([cutoffs[key] for key in keys])[groups]
        decisions: NDArray[Any] = self.classes_[((scores > cutoffs) == self._positive).astype(int)]
        return decisions

    @available_if(_inner_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """The estimator's own, which the cut-offs do not change."""
        check_is_fitted(self)
        return self.estimator_.predict_proba(_own_columns(self.estimator_, X))

    @available_if(_inner_has("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        """The estimator's own, which the cut-offs do not change."""
        check_is_fitted(self)
        return self.estimator_.decision_function(_own_columns(self.estimator_, X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        if self.estimator is not None:
            tags.input_tags = get_tags(self.estimator).input_tags
        return tags
