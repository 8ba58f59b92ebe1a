"""The empirical dual value closes in on the population's optimum as 1 / sqrt(rows).

``pytest -s bench/test_dual_convergence.py`` also draws build/bench/dual-convergence.png.
"""

from support.optima import dual_convergence, slope
from timing import RESULTS

SIZES = [100, 316, 1000, 3162, 10_000, 31_623, 100_000]


def test_the_gap_falls_like_the_root_of_the_rows_and_stays_under_the_bound():
    from matplotlib.figure import Figure

    gaps, bounds = dual_convergence(SIZES, runs=100)
    means = gaps.mean(axis=1)
    print(f"\nslope {slope(SIZES, means):.3f}; largest gap / bound {(gaps / bounds).max():.3f}")

    figure = Figure(figsize=(5.5, 3.6), layout="constrained")
    panel = figure.subplots()
    panel.loglog(SIZES, bounds.min(axis=1), "--", label="corrected bound (least of 100 runs)")
    panel.loglog(SIZES, gaps.max(axis=1), ".-", label="measured gap (largest)")
    panel.loglog(SIZES, means, "o-", label="measured gap (mean)")
    panel.loglog(SIZES, [means[-1] * (SIZES[-1] / n) ** 0.5 for n in SIZES], "k:", label="N^(−1/2)")
    panel.set(
        xlabel="training rows, N", ylabel="|empirical dual − true optimum|", ylim=(1e-4, None)
    )
    panel.legend(frameon=False, fontsize="small", loc="lower left")
    RESULTS.mkdir(parents=True, exist_ok=True)
    figure.savefig(RESULTS / "dual-convergence.png", dpi=110)

    assert -0.6 < slope(SIZES, means) < -0.4
    assert (gaps < bounds).all()
