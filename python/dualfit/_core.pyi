from __future__ import annotations

import collections.abc
import typing

import numpy
import numpy.typing

__all__: list[str] = [
    "UNNAMED_UNIT",
    "Answers",
    "Certificate",
    "CertificateLine",
    "CertifyOptions",
    "Condition",
    "Constraint",
    "CustomLoss",
    "Data",
    "Declarations",
    "Effect",
    "EffectAxis",
    "Effects",
    "Evaluation",
    "Exact",
    "FileColumn",
    "HeldOutRisk",
    "History",
    "Holdout",
    "Interval",
    "Line",
    "Lock",
    "LogWealth",
    "Loss",
    "Measure",
    "Model",
    "Monitor",
    "NumberForm",
    "Problem",
    "Progress",
    "Relation",
    "Replacement",
    "Result",
    "Risk",
    "Specification",
    "Stochastic",
    "Survey",
    "Task",
    "TrainingRowsError",
    "audit",
    "betting_lower",
    "betting_upper",
    "certificate_of",
    "certify",
    "clopper_pearson_lower",
    "clopper_pearson_power",
    "clopper_pearson_upper",
    "cvar_lower",
    "cvar_upper",
    "difference_is_below",
    "difference_upper",
    "find_breaks",
    "fit_thresholds",
    "fold",
    "gap_lower",
    "gap_upper",
    "instruction_set",
    "instruction_sets",
    "join_rows",
    "kl_range",
    "logistic_range",
    "logit_shift_bound",
    "make_shard",
    "match_levels",
    "means_missing",
    "min_ratio_lower",
    "min_ratio_upper",
    "most_events_allowed",
    "normal_upper_quantile",
    "ratio_lower",
    "refuse_seen_rows",
    "sample_size_normal",
    "sample_size_rate",
    "sample_size_zero_events",
    "training_exposure",
    "training_margin",
    "training_unit",
    "try_lock",
    "unit_keys",
]

class Interval:
    def __init__(
        self,
        lower: typing.SupportsFloat | typing.SupportsIndex,
        upper: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...

class Data:
    @staticmethod
    def dense(matrix: numpy.ndarray) -> Data: ...
    @staticmethod
    def sparse(
        width: typing.SupportsInt | typing.SupportsIndex,
        starts: numpy.ndarray,
        columns: numpy.ndarray,
        values: numpy.ndarray,
    ) -> Data: ...
    def __init__(self, rows: typing.SupportsInt | typing.SupportsIndex) -> None: ...
    def add_numbers(self, name: str, values: numpy.ndarray, sensitive: bool) -> None: ...
    def add_text(
        self,
        name: str,
        codes: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        levels: collections.abc.Sequence[str],
        categorical: bool,
        sensitive: bool,
    ) -> None: ...
    def rename(self, names: collections.abc.Sequence[str]) -> None: ...
    def set_exposure(
        self, exposure: typing.Annotated[numpy.typing.ArrayLike, numpy.float64], name: str
    ) -> None: ...
    def set_targets(
        self,
        targets: typing.Annotated[numpy.typing.ArrayLike, numpy.float64] | None,
        weights: typing.Annotated[numpy.typing.ArrayLike, numpy.float64] | None,
        unlabeled: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    def set_unit(self, name: str) -> None: ...
    @property
    def names(self) -> list[str]: ...
    @property
    def rows(self) -> int: ...

class CustomLoss:
    def __init__(
        self,
        function: collections.abc.Callable,
        name: str,
        convex: bool,
        range: tuple[
            typing.SupportsFloat | typing.SupportsIndex, typing.SupportsFloat | typing.SupportsIndex
        ]
        | None,
    ) -> None: ...
    @property
    def convex(self) -> bool: ...
    @property
    def name(self) -> str: ...
    @property
    def range(self) -> tuple[float, float] | None: ...

class Condition:
    def __init__(
        self,
        column: str,
        values: collections.abc.Sequence[bool | float | str],
        between: tuple[
            typing.SupportsFloat | typing.SupportsIndex, typing.SupportsFloat | typing.SupportsIndex
        ]
        | None,
    ) -> None: ...
    @property
    def between(self) -> tuple[float, float] | None: ...
    @property
    def column(self) -> str: ...
    @property
    def values(self) -> list[bool | float | str]: ...

class Measure:
    @staticmethod
    def combine(
        a: typing.SupportsFloat | typing.SupportsIndex,
        x: Measure,
        b: typing.SupportsFloat | typing.SupportsIndex,
        y: Measure,
    ) -> Measure: ...
    def __init__(
        self,
        name: str,
        operands: collections.abc.Sequence[Measure],
        weights: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex],
        number: typing.SupportsFloat | typing.SupportsIndex,
        column: str,
        views: collections.abc.Sequence[bool | float | str],
        custom: CustomLoss,
        conditions: collections.abc.Sequence[Condition],
        label: bool | float | str | None,
        of: bool | float | str | None,
        by: collections.abc.Sequence[str],
    ) -> None: ...
    def check(self) -> None: ...
    def needs(self) -> tuple[bool, bool]: ...
    def text(self) -> str: ...
    @property
    def by(self) -> list[str]: ...
    @property
    def column(self) -> str: ...
    @property
    def conditions(self) -> list[Condition]: ...
    @property
    def custom(self) -> CustomLoss | None: ...
    @property
    def label(self) -> bool | float | str | None: ...
    @property
    def name(self) -> str: ...
    @property
    def number(self) -> float: ...
    @property
    def of(self) -> bool | float | str | None: ...
    @property
    def operands(self) -> list[Measure]: ...
    @property
    def views(self) -> list[bool | float | str]: ...
    @property
    def weights(self) -> list[float]: ...

class Relation:
    """
    Members:

      at_most

      at_least

      equal
    """

    __members__: typing.ClassVar[dict[str, Relation]]
    at_least: typing.ClassVar[Relation]
    at_most: typing.ClassVar[Relation]
    equal: typing.ClassVar[Relation]
    @typing.overload
    def __eq__(self, other: Relation) -> bool: ...
    @typing.overload
    def __eq__(self, other: typing.Any) -> bool: ...
    def __getstate__(self) -> int: ...
    def __hash__(self) -> int: ...
    def __index__(self) -> int: ...
    def __init__(self, value: typing.SupportsInt | typing.SupportsIndex) -> None: ...
    def __int__(self) -> int: ...
    @typing.overload
    def __ne__(self, other: Relation) -> bool: ...
    @typing.overload
    def __ne__(self, other: typing.Any) -> bool: ...
    def __repr__(self) -> str: ...
    def __setstate__(self, state: typing.SupportsInt | typing.SupportsIndex) -> None: ...
    def __str__(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def value(self) -> int: ...

class Constraint:
    def __init__(
        self,
        measure: Measure,
        relation: Relation,
        limit: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...
    def check(self) -> None: ...
    def text(self) -> str: ...
    @property
    def limit(self) -> float: ...
    @property
    def measure(self) -> Measure: ...
    @property
    def relation(self) -> Relation: ...

class Exact:
    def __init__(
        self,
        tol: typing.SupportsFloat | typing.SupportsIndex,
        max_iter: typing.SupportsInt | typing.SupportsIndex | None,
    ) -> None: ...
    @property
    def max_iter(self) -> int | None: ...
    @property
    def tol(self) -> float: ...

class Stochastic:
    def __init__(
        self,
        epochs: typing.SupportsInt | typing.SupportsIndex | None,
        batch_size: typing.SupportsInt | typing.SupportsIndex | None,
        learning_rate: typing.SupportsFloat | typing.SupportsIndex | None,
        repair: bool,
    ) -> None: ...
    @property
    def batch_size(self) -> int | None: ...
    @property
    def epochs(self) -> int | None: ...
    @property
    def learning_rate(self) -> float | None: ...
    @property
    def repair(self) -> bool: ...

class Task:
    link: str
    def __init__(
        self,
        classes: collections.abc.Sequence[bool | float | str],
        positive: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    @property
    def classes(self) -> list[bool | float | str]: ...
    @property
    def positive(self) -> int: ...

class Declarations:
    def __init__(
        self,
        y_range: tuple[
            typing.SupportsFloat | typing.SupportsIndex, typing.SupportsFloat | typing.SupportsIndex
        ]
        | None,
        x_bounds: collections.abc.Mapping[
            str,
            tuple[
                typing.SupportsFloat | typing.SupportsIndex,
                typing.SupportsFloat | typing.SupportsIndex,
            ],
        ],
        max_weight: typing.SupportsFloat | typing.SupportsIndex | None,
        equality_tol: typing.SupportsFloat | typing.SupportsIndex | None,
    ) -> None: ...
    @property
    def equality_tol(self) -> float | None: ...
    @property
    def max_weight(self) -> float | None: ...
    @property
    def x_bounds(self) -> dict[str, tuple[float, float]]: ...
    @property
    def y_range(self) -> tuple[float, float] | None: ...

class Specification:
    declared: Declarations
    generalize: bool
    unseen: str
    def __init__(
        self,
        task: Task,
        model: dict[str, typing.Any],
        objective: Measure | None,
        constraints: collections.abc.Sequence[Constraint],
        ignore: collections.abc.Sequence[str],
        impute: bool,
        standardize: bool,
        seed: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    @property
    def constraints(self) -> list[Constraint]: ...
    @property
    def ignore(self) -> list[str]: ...
    @property
    def impute(self) -> bool: ...
    @property
    def min_level_rows(self) -> int | None: ...
    @min_level_rows.setter
    def min_level_rows(self, arg0: typing.SupportsInt | typing.SupportsIndex | None) -> None: ...
    @property
    def objective(self) -> Measure | None: ...
    @property
    def seed(self) -> int: ...
    @property
    def standardize(self) -> bool: ...
    @property
    def task(self) -> Task: ...
    @property
    def threshold(self) -> float | None: ...
    @threshold.setter
    def threshold(self, arg0: typing.SupportsFloat | typing.SupportsIndex | None) -> None: ...
    @property
    def unused(self) -> list[str]: ...

class Line:
    @property
    def constraint(self) -> int: ...
    @property
    def expected(self) -> float | None: ...
    @property
    def limit(self) -> float: ...
    @property
    def met(self) -> bool: ...
    @property
    def multiplier(self) -> float: ...
    @property
    def name(self) -> str: ...
    @property
    def relation(self) -> Relation: ...
    @property
    def rows(self) -> int: ...
    @property
    def slack(self) -> float: ...
    @property
    def value(self) -> float: ...

class Evaluation:
    @property
    def lines(self) -> list[Line]: ...
    @property
    def notes(self) -> list[str]: ...
    @property
    def objective(self) -> float: ...
    @property
    def warnings(self) -> list[str]: ...

class History:
    @property
    def multipliers(self) -> list[list[float]]: ...
    @property
    def objective(self) -> list[float]: ...
    @property
    def seconds(self) -> list[float]: ...
    @property
    def slacks(self) -> list[list[float]]: ...
    @property
    def values(self) -> list[list[float]]: ...

class Result(Evaluation):
    @property
    def cautions(self) -> list[str]: ...
    @property
    def conflict(self) -> list[int]: ...
    @property
    def conflict_weights(self) -> list[float]: ...
    @property
    def dual_bound(self) -> float | None: ...
    @property
    def hard_rows(self) -> list[int]: ...
    @property
    def history(self) -> History: ...
    @property
    def least_violation(self) -> float: ...
    @property
    def status(self) -> str: ...
    @property
    def stop_reason(self) -> str: ...

class EffectAxis:
    @property
    def column(self) -> str: ...
    @property
    def knots(self) -> list[float]: ...
    @property
    def levels(self) -> list[bool | float | str | None]: ...
    @property
    def others(self) -> bool: ...
    @property
    def shares(self) -> list[float]: ...

class Effect:
    @property
    def axes(self) -> list[EffectAxis]: ...
    @property
    def values(self) -> list[list[float]]: ...

class Effects:
    @property
    def intercepts(self) -> list[float]: ...
    @property
    def terms(self) -> list[Effect]: ...

class Model:
    @staticmethod
    def from_bytes(saved: bytes) -> Model: ...
    @staticmethod
    def load(path: typing.Any) -> Model: ...
    def categories(
        self,
        column: typing.SupportsInt | typing.SupportsIndex,
        texts: collections.abc.Sequence[str],
    ) -> list[int]: ...
    def coefficients(self) -> numpy.typing.NDArray[numpy.float64]: ...
    def contents(self) -> dict: ...
    def decisions(
        self, data: Data, threads: typing.SupportsInt | typing.SupportsIndex
    ) -> tuple[numpy.typing.NDArray[numpy.int32], list[str]]: ...
    def drift(
        self, data: Data, threads: typing.SupportsInt | typing.SupportsIndex
    ) -> list[tuple[str, float, float]]: ...
    def effects(self) -> Effects: ...
    def evaluate(
        self,
        data: Data,
        objective: Measure | None,
        constraints: collections.abc.Sequence[Constraint],
        threads: typing.SupportsInt | typing.SupportsIndex,
    ) -> Evaluation: ...
    def explain(
        self, data: Data, threads: typing.SupportsInt | typing.SupportsIndex
    ) -> tuple[numpy.typing.NDArray[numpy.float64], list[str]]: ...
    def probabilities(
        self, data: Data, threads: typing.SupportsInt | typing.SupportsIndex
    ) -> tuple[numpy.typing.NDArray[numpy.float64], list[str]]: ...
    def range_warnings(self, data: Data) -> dict[str, str]: ...
    def reasons(
        self,
        data: Data,
        threads: typing.SupportsInt | typing.SupportsIndex,
        top: typing.SupportsInt | typing.SupportsIndex,
        wanted: typing.SupportsInt | typing.SupportsIndex,
    ) -> tuple[numpy.typing.NDArray[numpy.int32], list[str]]: ...
    def save(self, path: typing.Any) -> None: ...
    def scores(
        self, data: Data, threads: typing.SupportsInt | typing.SupportsIndex
    ) -> tuple[numpy.typing.NDArray[numpy.float64], list[str]]: ...
    def terms(self) -> tuple[list[list[str]], list[float]]: ...
    def thresholds(self) -> numpy.typing.NDArray[numpy.float64]: ...
    def to_bytes(self) -> bytes: ...
    def with_custom_losses(
        self, objective: Measure | None, constraints: collections.abc.Sequence[Constraint]
    ) -> Model: ...
    def with_forms(self, forms: collections.abc.Mapping[str, NumberForm]) -> Model: ...
    def with_metadata(self, metadata: collections.abc.Mapping[str, str]) -> Model: ...
    @property
    def architecture(self) -> dict[str, typing.Any]: ...
    @property
    def columns(self) -> list[str]: ...
    @property
    def encoded_names(self) -> list[str]: ...
    @property
    def forms(self) -> dict[str, NumberForm]: ...
    @property
    def metadata(self) -> dict[str, str]: ...
    @property
    def result(self) -> Result | None: ...
    @property
    def solver(self) -> Exact | Stochastic | None: ...
    @property
    def specification(self) -> Specification: ...

class NumberForm:
    decimal: str
    def __getstate__(self) -> tuple[str, str, float, bool]: ...
    def __init__(
        self,
        decimal: str = "",
        symbol: str = "",
        bare_limit: typing.SupportsFloat | typing.SupportsIndex = 0.0,
        flags: bool = False,
    ) -> None: ...
    def __setstate__(
        self, arg0: tuple[str, str, typing.SupportsFloat | typing.SupportsIndex, bool]
    ) -> None: ...
    @property
    def bare_limit(self) -> float: ...
    @property
    def flags(self) -> bool: ...
    @property
    def symbol(self) -> str: ...

class Survey:
    def settle(self, trained: NumberForm) -> NumberForm: ...
    @property
    def decimal(self) -> str: ...
    @property
    def rows(self) -> typing.Annotated[list[int], "FixedSize(8)"]: ...
    @property
    def symbol(self) -> str: ...

class FileColumn:
    def __init__(self) -> None: ...
    def __len__(self) -> int: ...
    def add_spans(
        self,
        bytes: typing.Annotated[numpy.typing.ArrayLike, numpy.uint8],
        starts: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        ends: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
        gap: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    def add_texts(self, texts: collections.abc.Sequence[str]) -> None: ...
    def at(self, row: typing.SupportsInt | typing.SupportsIndex) -> str: ...
    def cut(self, rows: typing.SupportsInt | typing.SupportsIndex) -> None: ...
    def distinct(self) -> tuple[numpy.typing.NDArray[numpy.int32], list[str], list[int]]: ...
    def kinds(self) -> numpy.typing.NDArray[numpy.uint8]: ...
    def numbers(self, form: NumberForm) -> tuple[numpy.typing.NDArray[numpy.float64], int, str]: ...
    def survey(self) -> Survey: ...

class TrainingRowsError(ValueError):
    pass

class CertifyOptions:
    def __init__(
        self,
        confidence: typing.SupportsFloat | typing.SupportsIndex,
        declared: Declarations,
        seed: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...

class Holdout:
    def __init__(
        self, share: typing.SupportsFloat | typing.SupportsIndex | None, options: CertifyOptions
    ) -> None: ...

class CertificateLine:
    @property
    def advice(self) -> str: ...
    @property
    def bound(self) -> float: ...
    @property
    def estimate(self) -> float: ...
    @property
    def kind(self) -> str: ...
    @property
    def limit(self) -> float: ...
    @property
    def name(self) -> str: ...
    @property
    def relation(self) -> Relation: ...
    @property
    def rows(self) -> int: ...
    @property
    def rows_needed(self) -> float: ...
    @property
    def verdict(self) -> str: ...

class Certificate:
    @property
    def confidence(self) -> float: ...
    @property
    def lines(self) -> list[CertificateLine]: ...
    @property
    def notes(self) -> list[str]: ...
    @property
    def passed(self) -> bool: ...
    @property
    def rows(self) -> int: ...
    @property
    def units(self) -> int: ...
    @property
    def warnings(self) -> list[str]: ...

class Loss:
    @property
    def bounded(self) -> bool: ...
    @property
    def convex(self) -> bool: ...
    @property
    def grows(self) -> bool: ...
    @property
    def name(self) -> str: ...
    @property
    def parameter(self) -> float: ...
    @property
    def range(self) -> tuple[float, float] | None: ...
    @property
    def rate(self) -> bool: ...

class Risk:
    @property
    def constant(self) -> float: ...
    @property
    def constraint(self) -> int: ...
    @property
    def gain(self) -> float: ...
    @property
    def losses(self) -> list[tuple[int, float]]: ...
    @property
    def name(self) -> str: ...
    @property
    def plain(self) -> bool: ...

class LogWealth:
    def __call__(
        self, y: typing.Annotated[numpy.typing.ArrayLike, numpy.float64]
    ) -> tuple[numpy.typing.NDArray[numpy.float64], numpy.typing.NDArray[numpy.float64]]: ...
    def __init__(
        self,
        loss: str,
        bet: typing.SupportsFloat | typing.SupportsIndex,
        offset: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        weight: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        knot: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    ) -> None: ...

class HeldOutRisk:
    def __init__(
        self, model: Model, data: Data, threads: typing.SupportsInt | typing.SupportsIndex
    ) -> None: ...
    def feature_norms(self) -> numpy.typing.NDArray[numpy.float64]: ...
    def loss(
        self,
        index: typing.SupportsInt | typing.SupportsIndex,
        scores: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        kink: typing.SupportsFloat | typing.SupportsIndex,
    ) -> numpy.typing.NDArray[numpy.float64]: ...
    def lowest_tangent(
        self,
        weights: collections.abc.Mapping[
            typing.SupportsInt | typing.SupportsIndex,
            typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        ],
        rows: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex],
        wealth: LogWealth,
        radius: typing.SupportsFloat | typing.SupportsIndex,
        unit: typing.SupportsFloat | typing.SupportsIndex,
        tolerance: typing.SupportsFloat | typing.SupportsIndex,
    ) -> tuple[float, numpy.typing.NDArray[numpy.float64], numpy.typing.NDArray[numpy.float64]]: ...
    def members(self, risk: Risk) -> numpy.typing.NDArray[numpy.float64]: ...
    def risks(self) -> list[Risk]: ...
    def scores(
        self, theta: typing.Annotated[numpy.typing.ArrayLike, numpy.float64]
    ) -> numpy.typing.NDArray[numpy.float64]: ...
    def theta(self) -> numpy.typing.NDArray[numpy.float64]: ...
    @property
    def losses(self) -> list[Loss]: ...
    @property
    def means(self) -> int: ...
    @property
    def outputs(self) -> int: ...
    @property
    def rows(self) -> int: ...
    @property
    def training_rows(self) -> int: ...

class Answers:
    def __init__(
        self,
        decisions: typing.Annotated[numpy.typing.ArrayLike, numpy.float64] | None,
        probabilities: typing.Annotated[numpy.typing.ArrayLike, numpy.float64] | None,
        predictions: typing.Annotated[numpy.typing.ArrayLike, numpy.float64] | None,
    ) -> None: ...

class Monitor:
    def __init__(
        self, constraints: collections.abc.Sequence[Constraint], options: CertifyOptions
    ) -> None: ...
    def restore(self, saved: bytes) -> None: ...
    def to_bytes(self) -> bytes: ...
    def update(self, task: Task, data: Data, answers: Answers) -> None: ...
    def verdicts(self) -> Certificate: ...

class Progress:
    def model(self) -> Model: ...
    @property
    def iteration(self) -> int: ...
    @property
    def multipliers(self) -> list[float]: ...
    @property
    def objective(self) -> float: ...
    @property
    def planned(self) -> int: ...
    @property
    def slacks(self) -> list[float]: ...
    @property
    def values(self) -> list[float]: ...

class Problem:
    @staticmethod
    def certified(
        specification: Specification,
        data: Data,
        holdout: Holdout,
        threads: typing.SupportsInt | typing.SupportsIndex,
    ) -> Problem: ...
    def __init__(
        self,
        specification: Specification,
        data: Data,
        threads: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    def better_answer(
        self, objective: typing.SupportsFloat | typing.SupportsIndex
    ) -> Model | None: ...
    def dual_function(
        self,
        multipliers: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex],
        threads: typing.SupportsInt | typing.SupportsIndex,
    ) -> float: ...
    def holdout_rows(self) -> numpy.typing.NDArray[numpy.int64]: ...
    def initial_theta(self) -> numpy.typing.NDArray[numpy.float64]: ...
    def lagrangian(
        self,
        theta: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        multipliers: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        threads: typing.SupportsInt | typing.SupportsIndex,
    ) -> tuple[float, numpy.typing.NDArray[numpy.float64]]: ...
    def set_limit(
        self,
        constraint: typing.SupportsInt | typing.SupportsIndex,
        limit: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...
    def solve(
        self,
        solver: Exact | Stochastic | None,
        callback: collections.abc.Callable[[Progress], bool] | None,
        threads: typing.SupportsInt | typing.SupportsIndex,
    ) -> tuple[Model, Result]: ...
    def theta(self) -> numpy.typing.NDArray[numpy.float64]: ...
    @property
    def convex(self) -> bool: ...
    @property
    def names(self) -> list[str]: ...

class Replacement:
    def __init__(self, path: typing.Any) -> None: ...
    def commit(self, path: typing.Any) -> None: ...
    def discard(self) -> None: ...
    @property
    def descriptor(self) -> int: ...

class Lock:
    pass

def audit(
    task: Task,
    data: Data,
    answers: Answers,
    constraints: collections.abc.Sequence[Constraint],
    options: CertifyOptions,
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> Certificate: ...
def betting_lower(
    values: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    low: typing.SupportsFloat | typing.SupportsIndex,
    high: typing.SupportsFloat | typing.SupportsIndex,
    weights: typing.Annotated[numpy.typing.ArrayLike, numpy.float64] | None,
    max_weight: typing.SupportsFloat | typing.SupportsIndex,
    delta: typing.SupportsFloat | typing.SupportsIndex,
) -> float: ...
def betting_upper(
    values: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    low: typing.SupportsFloat | typing.SupportsIndex,
    high: typing.SupportsFloat | typing.SupportsIndex,
    weights: typing.Annotated[numpy.typing.ArrayLike, numpy.float64] | None,
    max_weight: typing.SupportsFloat | typing.SupportsIndex,
    delta: typing.SupportsFloat | typing.SupportsIndex,
) -> float: ...
def certificate_of(model: Model) -> Certificate | None: ...
def certify(
    model: Model,
    data: Data,
    constraints: collections.abc.Sequence[Constraint],
    options: CertifyOptions,
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> Certificate: ...
def clopper_pearson_lower(
    k: typing.SupportsInt | typing.SupportsIndex,
    n: typing.SupportsInt | typing.SupportsIndex,
    delta: typing.SupportsFloat | typing.SupportsIndex,
) -> float: ...
def clopper_pearson_power(
    n: typing.SupportsInt | typing.SupportsIndex,
    rate: typing.SupportsFloat | typing.SupportsIndex,
    limit: typing.SupportsFloat | typing.SupportsIndex,
    delta: typing.SupportsFloat | typing.SupportsIndex,
) -> float: ...
def clopper_pearson_upper(
    k: typing.SupportsInt | typing.SupportsIndex,
    n: typing.SupportsInt | typing.SupportsIndex,
    delta: typing.SupportsFloat | typing.SupportsIndex,
) -> float: ...
def cvar_lower(
    values: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    low: typing.SupportsFloat | typing.SupportsIndex,
    high: typing.SupportsFloat | typing.SupportsIndex,
    weights: typing.Annotated[numpy.typing.ArrayLike, numpy.float64] | None,
    max_weight: typing.SupportsFloat | typing.SupportsIndex,
    alpha: typing.SupportsFloat | typing.SupportsIndex,
    cells: typing.SupportsInt | typing.SupportsIndex,
    delta: typing.SupportsFloat | typing.SupportsIndex,
) -> float: ...
def cvar_upper(
    values: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    low: typing.SupportsFloat | typing.SupportsIndex,
    high: typing.SupportsFloat | typing.SupportsIndex,
    weights: typing.Annotated[numpy.typing.ArrayLike, numpy.float64] | None,
    max_weight: typing.SupportsFloat | typing.SupportsIndex,
    alpha: typing.SupportsFloat | typing.SupportsIndex,
    threshold: typing.SupportsFloat | typing.SupportsIndex,
    delta: typing.SupportsFloat | typing.SupportsIndex,
) -> float: ...
def difference_is_below(
    a: typing.SupportsInt | typing.SupportsIndex,
    of_a: typing.SupportsInt | typing.SupportsIndex,
    b: typing.SupportsInt | typing.SupportsIndex,
    of_b: typing.SupportsInt | typing.SupportsIndex,
    limit: typing.SupportsFloat | typing.SupportsIndex,
    delta: typing.SupportsFloat | typing.SupportsIndex,
) -> bool: ...
def difference_upper(a: Interval, b: Interval) -> float: ...
def find_breaks(text: bytes, separator: str) -> tuple: ...
def fit_thresholds(
    task: Task,
    data: Data,
    scores: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
    groups: typing.Annotated[numpy.typing.ArrayLike, numpy.int32],
    group_count: typing.SupportsInt | typing.SupportsIndex,
    objective: Measure | None,
    constraints: collections.abc.Sequence[Constraint],
    options: CertifyOptions | None,
    threads: typing.SupportsInt | typing.SupportsIndex,
) -> tuple[list[float], Result, Certificate | None]: ...
def fold(text: str) -> str: ...
def gap_lower(groups: collections.abc.Sequence[Interval]) -> float: ...
def gap_upper(groups: collections.abc.Sequence[Interval]) -> float: ...
def instruction_set() -> str: ...
def instruction_sets() -> list[str]: ...
def join_rows(
    columns: collections.abc.Sequence[tuple[numpy.ndarray, collections.abc.Sequence[str] | None]],
) -> bytes: ...
def kl_range(shift: typing.SupportsFloat | typing.SupportsIndex) -> float: ...
def logistic_range(max_score: typing.SupportsFloat | typing.SupportsIndex) -> float: ...
def logit_shift_bound(
    output_weights: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex],
    changes: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex],
    activation: str,
) -> float: ...
def make_shard(
    data: Data,
    link: typing.Any,
    rank: typing.SupportsInt | typing.SupportsIndex,
    pieces: collections.abc.Sequence[
        tuple[typing.SupportsInt | typing.SupportsIndex, typing.SupportsInt | typing.SupportsIndex]
    ],
) -> None: ...
def match_levels(
    levels: collections.abc.Sequence[str], texts: collections.abc.Sequence[str]
) -> list[int]: ...
def means_missing(key: str) -> bool: ...
def min_ratio_lower(groups: collections.abc.Sequence[Interval]) -> float: ...
def min_ratio_upper(groups: collections.abc.Sequence[Interval]) -> float: ...
def most_events_allowed(
    n: typing.SupportsInt | typing.SupportsIndex,
    limit: typing.SupportsFloat | typing.SupportsIndex,
    delta: typing.SupportsFloat | typing.SupportsIndex,
) -> int: ...
def normal_upper_quantile(tail: typing.SupportsFloat | typing.SupportsIndex) -> float: ...
def ratio_lower(a: Interval, b: Interval) -> float: ...
def refuse_seen_rows(
    model: Model, data: Data, threads: typing.SupportsInt | typing.SupportsIndex
) -> bool: ...
def sample_size_normal(
    sigma: typing.SupportsFloat | typing.SupportsIndex,
    slack: typing.SupportsFloat | typing.SupportsIndex,
    delta: typing.SupportsFloat | typing.SupportsIndex,
    beta: typing.SupportsFloat | typing.SupportsIndex,
) -> float: ...
def sample_size_rate(
    rate: typing.SupportsFloat | typing.SupportsIndex,
    limit: typing.SupportsFloat | typing.SupportsIndex,
    delta: typing.SupportsFloat | typing.SupportsIndex,
    beta: typing.SupportsFloat | typing.SupportsIndex,
) -> float: ...
def sample_size_zero_events(
    limit: typing.SupportsFloat | typing.SupportsIndex,
    delta: typing.SupportsFloat | typing.SupportsIndex,
) -> float: ...
def training_exposure(model: Model) -> str | None: ...
def training_margin(
    width: typing.SupportsFloat | typing.SupportsIndex,
    sigma: typing.SupportsFloat | typing.SupportsIndex,
    n_holdout: typing.SupportsFloat | typing.SupportsIndex,
    n_train: typing.SupportsFloat | typing.SupportsIndex,
    n_active: typing.SupportsInt | typing.SupportsIndex,
    beta: typing.SupportsFloat | typing.SupportsIndex,
) -> float: ...
def training_unit(model: Model) -> str | None: ...
def try_lock(folder: typing.Any) -> Lock: ...
def unit_keys(
    model: Model, data: Data, threads: typing.SupportsInt | typing.SupportsIndex
) -> numpy.typing.NDArray[numpy.uint64] | None: ...

UNNAMED_UNIT: str = "dualfit.unit"
