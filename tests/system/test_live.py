"""One sweep as a researcher follows it in a browser: watched, killed, resumed, noted and edited."""

import re
import shutil
import signal
from contextlib import ExitStack

import pytest

from gaitray import load_results
from gaitray.tracking.ui import answers
from tests.helpers import Command, free_port, gaitray, mlflow_runs, wait_for, write_study

pytestmark = [
    pytest.mark.xdist_group("live"),
    pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed"),
]

HELD = """
import time
from pathlib import Path

from gaitray.classifiers import BACKBONES as BUILT_IN


class Held(BUILT_IN["knn"]):
    \"""While the gate stands, only one split can be fitted.\"""

    def fit(self, inputs, labels, context):
        gate = Path(__file__).with_name("gate")
        while gate.exists() and gate.read_text() not in ("", str(context.seed)):
            time.sleep(0.05)
        if gate.exists():
            gate.write_text(str(context.seed))
        return super().fit(inputs, labels, context)


BACKBONES = {"held": Held}
"""
CNN = {"cnn": {"epochs": 2, "width": 2, "dense": 4, "augmented_copies": 0}}
SEARCHED = {"knn": {"search": {"space": "space.yaml", "trials": 2}}}


class Story:
    """A study, its UI, and a browser's page. The tests take it through its life, in order."""

    def __init__(self, home, page, links):
        self.home, self.page, self.links, self.out = home, page, links, home / "out"

    def open(self, view, charts=False):
        self.page.goto("about:blank")
        self.page.goto(self.links[view] + "&compareRunsMode=CHART" * charts)

    def column(self, name):
        """Returns a metric's column of the table, by the runs' names."""
        self.page.locator(f'.ag-cell[col-id="metrics.`{name}`"]').first.wait_for()
        names, values = (
            self.page.locator(f'.ag-cell[col-id="{column}"]').evaluate_all(
                "cells => cells.map(c => [c.parentNode.getAttribute('row-index'), c.innerText])"
            )
            for column in ("attributes.`Run Name`", f"metrics.`{name}`")
        )
        return {text.strip().splitlines()[-1]: dict(values)[row] for row, text in names}

    def open_run(self, name):
        self.open("cells")
        self.page.get_by_role("link", name=name, exact=True).click()

    def statuses(self):
        kinds = ("cell", "model", "study")
        return {run.info.status for kind in kinds for run in mlflow_runs(self.out, kind)}


def _study(home, *backbones, occlusions=()):
    (home / "space.yaml").write_text("neighbours: {low: 1, high: 9}")
    grid = {"include": "held.py", "backbones": ["held", *backbones], "occlusions": list(occlusions)}
    return "run", write_study(home, **grid), "--out", home / "out", "--workers", 1


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    from playwright.sync_api import expect, sync_playwright

    home, port = tmp_path_factory.mktemp("live"), free_port()
    (home / "held.py").write_text(HELD)
    (home / "gate").touch()
    with ExitStack() as stack:
        sweep = Command(*_study(home))
        stack.callback(sweep.end)
        wait_for((home / "out/.gaitray/sweep.lock").exists)  # before it has a database
        ui = Command("ui", home / "out", "--port", port)
        stack.callback(ui.end)
        assert any("is ready" in line for line in ui.process.stdout) and answers(port)
        links = dict(ui.process.stdout.readline().split() for _ in range(3))
        playwright = stack.enter_context(sync_playwright())
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 2400, "height": 1000})
        page.set_default_timeout(120_000)
        expect.set_options(timeout=60_000)
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        story = Story(home, page, links)
        story.sweep, story.ui, story.port, story.expect = sweep, ui, port, expect
        yield story


@pytest.fixture(scope="module")
def finished(story):
    """The study with more backbones, run to its end."""
    story.sweep.end()
    (story.home / "gate").unlink()
    gaitray(*_study(story.home, CNN, SEARCHED), "--debug")
    return load_results(story.out)


def test_cells_fill_in_during_a_sweep_and_none_runs_on_after_a_kill(story):
    [run] = wait_for(lambda: [r for r in mlflow_runs(story.out) if r.data.metrics["splits_done"]])
    story.open("cells")
    assert story.column("splits_done") == {"gender held": "1"}
    so_far = float(story.column("partial_balanced_accuracy")["gender held"])
    assert so_far == run.data.metrics["partial_balanced_accuracy"]
    assert "balanced_accuracy" not in run.data.metrics

    gaitray("status", story.out, status=1)
    gaitray("report", story.out)
    assert story.statuses() == {"RUNNING"}  # both leave a living sweep alone
    for process in story.sweep.family():  # as when the power fails: no process gets to answer
        process.suspend()
    story.sweep.end()
    story.sweep.process.wait()
    assert story.statuses() == {"RUNNING"}
    gaitray("status", story.out, status=1)
    assert story.statuses() == {"KILLED"}
    story.first_id = run.info.run_id


def test_the_link_shows_accuracies_with_the_bounds_of_their_own_metric(story, finished):
    assert story.statuses() == {"FINISHED"}
    story.open("cells")
    shown = [story.column(f"balanced_accuracy{end}") for end in ("_low", "", "_high")]
    assert len(shown[0]) == len(finished.cells) == 4
    for cell in finished.cells.itertuples():
        values = [float(column[f"gender {cell.backbone}"]) for column in shown]
        assert values == [cell.low, cell.balanced_accuracy, cell.high] == sorted(values)
    assert not story.page.locator('[col-id*="partial"]').count()


def test_the_charts_open_on_one_plot_of_all_runs(story, finished):
    story.open("cells", charts=True)
    first = story.page.locator(".js-plotly-plot").first
    story.expect(first.locator(".bars .point")).to_have_count(len(finished.cells))
    story.open("models", charts=True)
    story.expect(
        first.locator(".scatterlayer .js-line").first
    ).to_be_attached()  # the network's loss
    story.open("searches")
    assert len(story.column("score")) == len(finished.candidates) == 12


def test_a_networks_cell_leads_to_its_training_curve_and_time(story, finished):
    page, [model] = story.page, finished.models.query("backbone == 'cnn'").itertuples()
    story.open_run("gender cnn")
    story.expect(page.get_by_text(f"fitted in {model.fit_seconds:.2g} s")).to_be_visible()
    page.get_by_role("tab", name="Model metrics").click()
    story.expect(page.locator(".js-plotly-plot .bars").first).to_be_attached()
    assert not page.locator(".scatterlayer .js-line").count()  # splits are no steps
    page.get_by_role("tab", name="Overview").click()
    page.goto(page.get_by_role("link", name="training curve").evaluate("link => link.href"))
    story.expect(page.get_by_text("gender cnn (model)").first).to_be_visible()
    story.expect(page.locator(".scatterlayer .js-line").first).to_be_attached()


def test_a_note_outlives_a_new_occlusion(story, finished):
    page, ids = story.page, {run.info.run_id for run in mlflow_runs(story.out)}
    story.open_run("gender held")
    page.get_by_role("button", name="Edit description").click()
    editor = page.locator("textarea.mde-text")
    editor.fill(f"Ask about this one.\n\n{editor.input_value()}")
    page.get_by_role("button", name="Save").click()
    story.expect(editor).to_have_count(0)
    gaitray(*_study(story.home, CNN, SEARCHED, occlusions=["topB"]), "--debug")
    page.reload()
    story.expect(page.get_by_text("Ask about this one.")).to_be_visible()
    after = {run.info.run_id for run in mlflow_runs(story.out)}
    assert ids < after and len(after) == 8 and getattr(story, "first_id", min(ids)) in after


def test_runs_can_be_compared_from_the_plain_address(story, finished):
    story.page.goto("about:blank")
    story.page.goto(story.links["cells"].partition("?")[0])
    search = story.page.get_by_test_id("search-box")
    search.fill("params.backbone = 'cnn' and params.occlusion = 'clean'")
    search.press("Enter")
    story.expect(story.page.get_by_text("2 matching runs")).to_be_visible()  # a cell, a model
    story.page.locator(".ag-header-select-all input:visible").first.click()
    story.page.get_by_role("button", name="Compare", exact=True).click()
    story.expect(story.page.get_by_text("Comparing 2 Runs")).to_be_visible()


def test_the_ui_explains_a_port_in_use_and_ssh_and_leaves_nothing_running(story):
    assert f"--port {story.port + 1}" in gaitray("ui", story.out, "--port", story.port, status=2)
    tunnel = f"ssh -N -L {story.port}:127.0.0.1:{story.port} "
    assert any(tunnel in line for line in story.ui.process.stdout)
    story.ui.process.send_signal(signal.SIGTERM)
    story.ui.finish()
    assert not answers(story.port)
