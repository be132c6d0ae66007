import numpy as np
import pytest
from scipy import stats

from parserig.core.bootstrap import DRAWS, MAX_CLUSTERS, rates, resample


def clustered(documents):
    random = np.random.default_rng(1)
    totals = random.integers(1, 12, documents)
    return np.stack([random.binomial(totals, random.beta(1, 0.4, documents)), totals], axis=-1)


def test_interval_agrees_with_scipy():
    counts = clustered(80)
    (rate,) = rates(counts[:, None])
    expected = stats.bootstrap(
        tuple(counts.T),
        lambda right, total, axis: right.sum(axis) / total.sum(axis),
        paired=True,
        method="percentile",
        rng=2,
    ).confidence_interval
    assert rate.ci == pytest.approx(expected, abs=0.005)
    assert rates(counts[:, None]) == [rate]


def test_each_draw_has_as_many_documents_as_the_suite():
    assert resample(np.ones((37, 1), int)).tolist() == [[37]] * DRAWS


@pytest.mark.parametrize("documents", [37, MAX_CLUSTERS + 1])
def test_draws_do_not_depend_on_what_was_resampled_before(documents):
    counts = clustered(documents)
    first, again = resample(counts), resample(counts)
    for other in (5, 6, MAX_CLUSTERS + 2):
        resample(clustered(other))
    assert first.tolist() == again.tolist() == resample(counts).tolist()


def test_grouping_a_large_suite_keeps_the_width():
    counts = clustered(10 * MAX_CLUSTERS)
    counts = counts[np.argsort(counts[:, 0] / counts[:, 1])]
    (rate,) = rates(counts[:, None])
    error = np.sqrt(((counts[:, 0] - rate.accuracy * counts[:, 1]) ** 2).sum()) / rate.total
    assert rate.ci[1] - rate.ci[0] == pytest.approx(2 * 1.96 * error, rel=0.06)


def test_one_document_gives_no_certainty_and_none_gives_no_rate():
    assert rates(np.array([[[3, 4]]]))[0].ci == (0, 1)
    assert rates(np.array([[[0, 0]]]))[0].accuracy is None
