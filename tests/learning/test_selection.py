import numpy as np
import pytest
from scipy.stats import kurtosis
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.stages_plain import PlainCost
from medtl_gui.base.errors import Cancelled, MedTLError
from medtl_gui.base.progress import Point, Progress
from medtl_gui.learning.rows import Rows
from medtl_gui.learning.selection import SelectionSettings, cost, select_columns
from medtl_gui.learning.selection.genetic import search

SHORT = SelectionSettings(generations=12)


def network_like(seed=0, columns=200, rows=(300, 120)):
    """Rectified mixtures of a few factors, as a network's last layers give, with unequal classes."""
    random = np.random.default_rng(seed)
    labels = random.choice(3, sum(rows), p=[0.6, 0.3, 0.1])
    factors = random.normal(size=(len(labels), 12)) + 1.5 * np.eye(3, 12)[labels]
    mixed = factors @ random.normal(size=(12, columns)) + random.normal(size=columns)
    features = np.maximum(mixed + random.normal(size=mixed.shape), 0).astype(np.float32)
    return Rows(features[: rows[0]], labels[: rows[0]]), Rows(features[rows[0] :], labels[rows[0] :])


@pytest.fixture
def shortlists(monkeypatch):
    """Treat the tests' small searches as large ones."""
    monkeypatch.setattr(cost, "_CHEAP_PRODUCTS", 0)


def test_each_stage_follows_its_rule():
    train, validation = network_like()
    stages = select_columns(train, validation, SHORT, 0, Progress()).stages
    assert list(stages) == ["Fused", "Mean threshold", "Genetic search", "Kurtosis gate"]
    means = train.features.mean(axis=0)
    assert np.array_equal(stages["Mean threshold"], np.flatnonzero(means >= means.mean()))
    chosen = stages["Genetic search"]
    assert set(chosen) < set(stages["Mean threshold"])
    tails = kurtosis(train.features[:, chosen])
    assert np.array_equal(stages["Kurtosis gate"], chosen[tails <= tails.mean()])


def test_stages_can_be_switched_off():
    settings = SelectionSettings(generations=2, mean_threshold=False, kurtosis_gate=False)
    assert list(select_columns(*network_like(), settings, 0, Progress()).stages) == [
        "Fused",
        "Genetic search",
    ]


@pytest.mark.parametrize(("balanced", "score"), [(False, accuracy_score), (True, balanced_accuracy_score)])
@pytest.mark.parametrize("seed", range(3))
def test_the_best_cost_is_scikit_learns_error(shortlists, balanced, score, seed):
    train, validation = network_like(seed)
    settings = SelectionSettings(generations=15, class_weighting=balanced)
    selection = select_columns(train, validation, settings, seed, Progress())
    chosen = selection.stages["Genetic search"]
    calls = (
        KNeighborsClassifier(1)
        .fit(train.features[:, chosen], train.labels)
        .predict(validation.features[:, chosen])
    )
    assert selection.best_costs[-1] == pytest.approx(1 - score(validation.labels, calls))
    assert selection.best_costs == sorted(selection.best_costs, reverse=True)
    assert selection.best_costs[-1] < selection.best_costs[0]


def test_a_small_search_takes_the_plain_searchs_very_path():
    rows = network_like(columns=60, rows=(120, 64))
    ours = search(cost.NeighbourError(*rows, False, Progress()), 60, SHORT, 3, Progress())
    plain = search(PlainCost(*rows), 60, SHORT, 3, Progress())
    assert np.array_equal(ours[0], plain[0])
    assert ours[2] == pytest.approx(plain[2])


@pytest.mark.parametrize("kind", ["network", "noise", "rare class", "large offset"])
def test_estimates_stay_close_even_where_shortlists_fail(shortlists, kind):
    train, validation = network_like()
    random = np.random.default_rng(1)
    if kind == "noise":
        train, validation = (
            Rows(random.random(r.features.shape, np.float32), r.labels) for r in (train, validation)
        )
    elif kind == "rare class":
        train.labels[:2], validation.labels[:5], validation.labels[5:9] = 3, 3, 4
    individuals = random.random((20, 200)) < 0.5
    expected = PlainCost(train, validation).estimates(individuals)
    if kind == "large offset":
        train, validation = (Rows(r.features + 1000, r.labels) for r in (train, validation))
    found = cost.NeighbourError(train, validation, False, Progress()).estimates(individuals)
    assert abs(found - expected).mean() < 0.003


def test_loud_noise_is_dropped_and_signal_kept(shortlists):
    random = np.random.default_rng(0)
    labels = random.integers(2, size=500)
    features = random.normal(size=(500, 30)).astype(np.float32)
    features[:, :3] += 2 * labels[:, None]
    features[:, -4:] *= 20
    settings = SelectionSettings(generations=30, mean_threshold=False, kurtosis_gate=False)
    rows = Rows(features[:300], labels[:300]), Rows(features[300:], labels[300:])
    columns = set(select_columns(*rows, settings, 0, Progress()).columns)
    assert columns >= {0, 1, 2}
    assert max(columns) < 26


def test_the_seed_decides_the_result(shortlists):
    first, again, other = (select_columns(*network_like(), SHORT, seed, Progress()) for seed in (1, 1, 2))
    assert np.array_equal(first.columns, again.columns)
    assert first.mean_costs == again.mean_costs
    assert not np.array_equal(first.columns, other.columns)


@pytest.mark.parametrize("seed", range(20))
def test_awkward_features_always_leave_a_useful_column(shortlists, seed):
    random = np.random.default_rng(seed)
    features = (random.normal(size=(8, random.integers(1, 6))) - seed % 3).astype(np.float32)
    constant = random.random(features.shape[1]) < 0.5
    features[:, constant] = random.choice([0, 0.1, 50])
    labels = np.arange(8) % 2
    settings = SelectionSettings(population=2 + seed % 2, generations=3, mutation_share=seed % 2)
    rows = Rows(features[:7], labels[:7]), Rows(features[7:], labels[7:])
    columns = select_columns(*rows, settings, seed, Progress()).columns
    assert len(columns) > 0
    assert constant.all() or not constant[columns].any()


def test_progress_is_live_and_cancel_stops_the_search():
    points = []

    def listen(event):
        if isinstance(event, Point):
            points.append((event.chart, event.series, event.x))
            if len(points) == 4:
                progress.cancel()

    progress = Progress(listen)
    with pytest.raises(Cancelled):
        select_columns(*network_like(), SHORT, 0, progress)
    assert points == [("Genetic search", series, x) for x in (1, 2) for series in ("best", "mean")]


def test_diverged_features_are_refused():
    train, validation = network_like()
    validation.features[3, 3] = np.nan
    with pytest.raises(MedTLError, match="diverged"):
        select_columns(train, validation, SHORT, 0, Progress())
