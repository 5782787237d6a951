import csv
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import cdrl, run
from made_up import write_run, write_study

from cdrl_harness import UserError, load_results, plot_curves
from cdrl_harness.planning import load_study
from cdrl_harness.reporting import figures, tables
from cdrl_harness.reporting.build import build_report
from cdrl_harness.reporting.plotting import COLOURS
from cdrl_harness.reporting.results import Results
from cdrl_harness.reporting.scores import score_table

LABEL = "=a_b & <i>50% $x^ [β] {~}|\\"


def program(*names):
    """CI installs these, so there a missing one is a failure."""
    found = next(filter(None, map(shutil.which, names)), None)
    if not found and not os.environ.get("CI"):
        pytest.skip(f"{names[0]} is not installed")
    return found


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    """A made-up study of the paper's full size."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("paper"))
        write_study(study := load_study("paper"))
        assert "298 finished, 5 unfinished, 5 missing, 2 diverged" in build_report(study)
    return folder


def small(text="methods: [ddpg, td3]\nseeds: 2\n"):
    Path("small.yaml").write_text(f"steps: 200000\nenvs: Ant\n{text}", encoding="utf-8")
    return load_study("small.yaml")


def scores_of(study):
    return score_table(Results(study), study.tables[0]).set_index("method")


def open_page(page, look):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium", "chromium-browser", "google-chrome"))
        tab = browser.new_page(viewport={"width": 390, "height": 800})
        problems, requests = [], []
        tab.on("console", lambda message: problems.append(message.text))
        tab.on("pageerror", problems.append)
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(page.resolve().as_uri())
        assert problems == []
        assert [url for url in requests if not url.startswith("data:")] == [page.resolve().as_uri()]
        assert tab.evaluate("document.documentElement.scrollWidth") <= 390
        return look(tab)


def compile_latex(folder):
    inputs = "".join(path.read_text() + "\\clearpage\n" for path in sorted(folder.glob("*.tex")))
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\usepackage[T1]{fontenc}\begin{document}"
    Path("all.tex").write_text(f"{preamble}\n{inputs}\\end{{document}}\n")
    output = run(program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "all.tex", errors="replace")
    assert "Overfull" not in output
    assert "too large" not in output


def test_the_metrics_by_hand():
    study = small()
    for cell, spec in study.specs():
        curve = np.zeros(21)
        curve[[3, 5][spec.seed]], curve[-2:] = 420, [10 + spec.seed, 30 + spec.seed]
        write_run(spec, curve - 1000 * (cell.method == "td3"))
    ddpg, td3 = (row for _, row in scores_of(study).iterrows())
    assert ddpg.max_mean_reward == 210  # the peak of the mean, not the mean of the peaks
    assert (ddpg.n, ddpg.final_score, ddpg.curve_mean) == (2, 20.5, pytest.approx(461 / 21))
    assert ddpg.final_score_high == pytest.approx(20.5 + 12.7062 * 0.5)  # over 2 runs, not 40 episodes
    assert (ddpg.final_score_best, td3.final_score_best) == (True, False)
    assert not scores_of(load_study("small.yaml", {"seeds": 1}))["final_score_best"].any()
    assert (ddpg.paper_max_mean_reward, td3.paper_max_mean_reward) == (1224.19, 1302.70)


def test_tables_flag_an_untrained_peak_and_a_final_score_of_one_evaluation():
    study = small()
    for cell, spec in study.specs():  # the warm-up ends at the second evaluation
        write_run(spec, 50 * (np.arange(21) == {"ddpg": 1, "td3": 2}[cell.method]))

    def views(steps):
        study = load_study("small.yaml", {"steps": steps})
        frame = scores_of(study).reset_index()
        return tables.peaks(study, study.tables[0], frame), tables.scores(study, frame)

    peaks, scores = views(190_000)
    assert [cell.endswith("§") for cell in peaks.rows[0][2:]] == [True, False]
    assert "§ The peak came before" in peaks.caption
    assert "last one alone" not in scores.caption
    assert "last one alone" in views(180_000)[1].caption


@pytest.mark.parametrize(("gap", "dotted"), [(0, 1), (3, 0)])
def test_curves_show_each_of_a_few_runs_and_a_line_that_is_hidden(gap, dotted):
    study = small()
    for cell, spec in study.specs():
        write_run(spec, np.arange(21) + 10 * spec.seed + gap * (cell.method == "td3"))
    (axes,) = figures.learning_curves(Results(study), study.figures[0]).axes
    starts = [line.get_ydata()[0] for line in axes.lines if line.get_marker() != "o"]
    assert starts == pytest.approx([5, 0, 10, 5 + gap, gap, 10 + gap])
    assert [line.get_color() for line in axes.lines if line.get_marker() == "o"] == [COLOURS["ddpg"]] * dotted


def test_a_diverged_run_counts_at_its_first_return_and_only_once_it_has_diverged():
    study = small("methods: ddpg\nseeds: 2\n")
    for _, spec in study.specs():
        write_run(spec, [-7, 100, 200], status="diverged", step=25_000)
    row = scores_of(study).loc["ddpg"]
    assert (row.n, row.diverged, row.max_mean_reward, row.final_score) == (2, 2, 200, -7)
    row = scores_of(load_study("small.yaml", {"steps": 20_000})).loc["ddpg"]
    assert (row.diverged, row.final_score) == (0, 200)


def test_run_lengths_are_never_mixed():
    study = small()
    for cell, spec in study.specs():
        length = {"ddpg": [21, 4], "td3": [6, 3]}[cell.method][spec.seed]
        folder = write_run(spec, np.arange(length) + 100 * spec.seed, status="running", step=0)
    with (folder / "evaluations.csv").open("a") as log:  # caught in the middle of a write
        log.write("30000,0,9999,1000\n30000,1,99")
    assert scores_of(study)[["n", "steps", "complete", "max_mean_reward"]].values.tolist() == [
        [1, 200_000, True, 20],
        [2, 20_000, False, 52],
    ]
    assert "3 unfinished" in cdrl("report", "small.yaml")
    assert Path("results/small/scores.md").read_text().count("‡") >= 4
    assert "This study is not complete" in Path("results/small/report.html").read_text()


def test_a_damaged_log_is_named():
    study = small()
    log = write_run(next(study.specs())[1], np.zeros(21)) / "evaluations.csv"
    log.write_text(log.read_text().replace("\n20000,", "\n10000,"))
    with pytest.raises(UserError, match=r"evaluations\.csv is damaged"):
        Results(study)


@pytest.mark.parametrize("state", ["nothing yet", "all diverged", "diverged at once", "ties"])
def test_degenerate_studies_give_sensible_cells(state):
    study = small()
    for _, spec in study.specs() if state != "nothing yet" else []:
        if state == "ties":
            write_run(spec, np.full(21, -5))
        else:
            write_run(spec, [-5] * (state == "all diverged"), status="diverged", step=0)
    build_report(study)
    for path in [*Path("results/small").glob("*.md"), Path("results/small/report.html")]:
        assert not re.search(r"\b(nan|inf|None)\b", re.sub(r"base64,[^\"]*", "", path.read_text())), path


def test_a_contrastive_run_that_has_only_begun_is_reported_as_unfinished():
    study = small("methods: combined\nseeds: 1\n")
    ((_, spec),) = study.specs()
    folder = write_run(spec, [-5], status="running", step=0)
    (folder / "training.csv").write_text("step,episodes,episode_return,episode_length\n")
    assert "1 unfinished" in build_report(study)


def test_the_contrast_figure_marks_where_the_main_gradient_was_zero():
    study = small("methods: parallel-critic\nseeds: 1\n")
    ((_, spec),) = study.specs()
    log = write_run(spec, np.zeros(21), contrast=np.full(5, 0.01)) / "training.csv"
    pd.read_csv(log).assign(critic_gradient_ratio=[0.1, np.inf, np.inf, 0.2, 0.3]).to_csv(log, index=False)
    _, ratios, _ = figures.contrast(Results(study)).axes
    assert ratios.collections[0].get_offsets()[:, 0].tolist() == [80_000, 120_000]
    assert ratios.lines[0].get_ydata() == pytest.approx([0.1, np.nan, np.nan, 0.2, 0.3], nan_ok=True)


def test_the_full_size_study_gives_the_planted_verdicts(paper):
    claims = pd.read_csv(paper / "results/paper/claims.csv").set_index("claim")
    assert claims["verdict"][[1, 2, 4, 6, 8, 9, 10]].tolist() == [
        *("supported", "undecided", "undecided", "contradicted", "not tested", "supported", "supported")
    ]
    assert claims["comparisons"].tolist() == [32, 4, 8, 72, 36, 2, 2, 2, 16, 20]
    assert claims["seeds_needed"].drop(8).notna().all()


def test_the_full_size_study_shows_its_troubles_and_its_budget(paper):
    folder = paper / "results/paper"
    table = pd.read_csv(folder / "table3.csv").set_index(["method", "env"])
    assert len(table) == 42
    assert table.loc[("sac", "Ant"), ["n", "diverged"]].tolist() == [5, 2]
    assert table.loc[("d4pg", "Hopper"), "n"] == 0
    assert np.isnan(table.loc[("d4pg", "Hopper"), "max_mean_reward"])  # the paper's value never fills in
    assert table.loc[("ppo", "Walker2D"), ["steps", "complete"]].tolist() == [990_000, False]
    for name in (
        "table2.md",
        "table2.tex",
        "table3.md",
        "table3.tex",
        "claims.md",
        "published.md",
        "aggregates.md",
    ):
        assert "2,000,000 steps, 5 seeds" in (folder / name).read_text()
    tidy = pd.read_csv(folder / "evaluations.csv")
    assert len(tidy.groupby(["method", "env", "seed"])) == 305
    peak = tidy.query("method == 'td3' and env == 'Ant'").groupby("step")["return"].mean().max()
    assert table.loc[("td3", "Ant"), "max_mean_reward"] == pytest.approx(peak)


def test_the_page_opens_offline_on_a_phone_with_every_figure(paper):
    widths = open_page(
        paper / "results/paper/report.html",
        lambda tab: tab.evaluate("[...document.images].map(i => i.naturalWidth)"),
    )
    assert len(widths) == len(list(paper.glob("figures/paper/*.png"))) == 8
    assert min(widths) > 0


def test_the_latex_tables_compile(paper):
    compile_latex(paper / "results/paper")


def test_a_label_stays_text_everywhere():
    study = small(
        f"title: '{LABEL}'\nnote: 'Mind {LABEL}'\nseeds: 2\nmethods: [{{method: combined, label: '{LABEL}'}}, td3]\n"
    )
    write_study(study)
    build_report(study)
    folder = Path("results/small")
    with (folder / "scores.csv").open(encoding="utf-8") as file:
        assert next(csv.DictReader(file))["label"] == f"'{LABEL}"
    assert r"=a\_b \& \<i\>50%" in (folder / "scores.md").read_text()
    assert r"=a\_b \& \ensuremath{<}i\ensuremath{>}50\%" in (folder / "scores.tex").read_text()
    compile_latex(folder)
    text, italics = open_page(folder / "report.html", lambda tab: (tab.inner_text("body"), tab.locator("i").count()))
    assert text.startswith(LABEL)
    assert f"Mind {LABEL}" in text
    assert r"Mind =a\_b" in (folder / "claims.md").read_text()
    assert italics == 0


def test_results_and_curves_from_python():
    write_study(small())
    frame = load_results("small.yaml", steps=50_000, methods=["td3"])
    assert list(frame.columns) == ["method", "env", "seed", "step", "episode", "return", "length", "status"]
    assert len(frame) == 2 * 6 * 10
    (axes,) = plot_curves("small.yaml", steps=50_000, methods="td3").axes
    by_run = frame.groupby(["step", "seed"])["return"].mean().unstack()
    assert axes.lines[0].get_ydata() == pytest.approx(by_run.mean(axis=1).to_numpy())
    band = axes.collections[0].get_paths()[0].vertices[:, 1]
    assert band.max() == pytest.approx((by_run.mean(axis=1) + 12.7062 * by_run.sem(axis=1)).max(), rel=1e-4)
