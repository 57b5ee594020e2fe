"""Both reports in headless Chromium."""

import re
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import bayesfuse as bf
from bayesfuse.casework.case import Kind
from bayesfuse.casework.tails import HeldOut, Tail
from bayesfuse.reports import Propositions, write_case
from bayesfuse.sampling.estimates import Estimate
from bayesfuse.validation import VerbalScale, assess_case, read_validation

MARKUP = "<script>document.title = 'ran'</script> & <img src=x.png> {{ 1 + 1 }}"
LATIN, CHINESE = "The questioned recording was made by somebody else. " * 10, "这段录音来自另一个人" * 50
Linear = partial(bf.Fusion, shape="linear")


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    if path is None:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Open a report offline. It must ask for nothing but itself, and log no complaint."""
    context = browser.new_context(offline=True)

    def open_page(path):
        page, requests, complaints = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(path.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert complaints == []
        return page

    yield open_page
    context.close()


def pages_printed(page):
    return [len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) for paper in ("A4", "Letter")]


def test_the_validation_report(validated, visit):
    page = visit(validated.out / "report.html")
    assert page.locator("h1 + *").inner_text().startswith("The system meets the validation criteria.")
    assert page.locator("h2").all_inner_texts() == [
        "Data",
        "Metrics",
        "Thresholds for decisions",
        "Calibration and bounds",
        "The most misleading held-out trials",
        "Each system alone against the fusion",
        "Conditions",
        "Plots",
        "Weights",
        "Prior sensitivity",
        "To repeat this validation",
    ]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 7
    assert validated.strong in page.locator("#systems").inner_text()
    assert validated.room in page.locator("#conditions").inner_text()
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_the_case_report_keeps_text_as_text_on_one_page(validated, visit, tmp_path):
    model = bf.load(validated.model).model_
    case = assess_case(model, np.array([4, 1]), read_validation(validated.out, model))
    scale = VerbalScale({"<i>some</i>": 2})
    write_case(case, Propositions(MARKUP, "Other.", "</title><h2>"), tmp_path / "case.html", scale, MARKUP)
    page = visit(tmp_path / "case.html")
    assert page.title() == "Case report: </title><h2>"
    assert page.locator(".propositions td").first.inner_text() == MARKUP
    assert page.locator("script, img, i").count() == 0
    assert pages_printed(page) == [1, 1]


@pytest.mark.parametrize(
    ("systems", "words"),
    [(2, "x"), (8, "x"), (8, LATIN), (8, CHINESE), (100, LATIN)],
    ids=["2", "8", "wordy", "chinese", "100"],
)
def test_the_fullest_case_report_fits_one_page(validated, visit, tmp_path, monkeypatch, systems, words):
    names = [f"matcher_version_{number}" for number in range(systems)]
    rng, listed = np.random.default_rng(0), ", ".join(names)
    training = pd.DataFrame(rng.normal(size=(40, 2)), columns=names[:2])
    case = assess_case(Linear().fit(training, np.arange(40) % 2).model_, np.array([3.123456, 1.123456]))
    record = read_validation(validated.out, bf.load(validated.model).model_)
    failed = Estimate("BF1", 3.0, 0.1, "even", r_hat=1.2, ess=10, divergence_rate=0.1, pareto_k=2, stride=1)
    placed = tuple(replace(case.positions[0], system=name, score=9.123456) for name in names)
    monkeypatch.setattr(type(case), "positions", placed)
    case = replace(
        case,
        scores=dict.fromkeys(names, 9.123456),
        context={"channel": "telephone", "duration": "30"},
        outside=("one",),
        log10_lr_plugin=-case.log10_bf,
        heldout=HeldOut(
            (11000, 22000), 0.5, [Tail(name, [-2000, 2000], [1000, 10000]) for name in ("H1", "nontarget", "spoof")]
        ),
        kinds=(Kind("nontarget", 0.5, 2.0, (1.0, 3.0)), Kind("spoof", 0.5, 2.0, (1.0, 3.0))),
        note=f"missing one, so valued by the model of {listed}; outside the training range of {listed}",
        validation=replace(record, cautions=(LATIN[:120],) * 4),
        bounds=(-1.0, 1.0),
    )
    scale = VerbalScale({f"{number} {LATIN[:38]}": 2.0**number for number in range(10)}, words[:150])
    propositions = Propositions(words[:500], words[:499] + "?", *[words[:150]] * 3, *[words[:500]] * 2)
    write_case(case, propositions, tmp_path / "case.html", scale, LATIN[:100])
    assert pages_printed(visit(tmp_path / "case.html")) == [1, 1]
    write_case(replace(case, checks=(failed, failed)), propositions, tmp_path / "case.html", scale, LATIN[:100])
    assert pages_printed(visit(tmp_path / "case.html")) == [2, 2]


def test_the_tippett_plot_shows_the_heldout_file_and_marks_the_case(validated, visit, tmp_path):
    model, heldout = bf.load(validated.model).model_, pd.read_csv(validated.out / "heldout.csv")
    case = assess_case(model, np.array([2, 1]), read_validation(validated.out, model))
    write_case(case, Propositions("One.", "Two."), tmp_path / "case.html")
    page = visit(tmp_path / "case.html")
    labels = {text.text_content(): text for text in page.locator(".tippett text").all()}
    one, ten = (float(labels[name].get_attribute("x")) for name in ("1", "10"))
    bottom, top = (float(labels[name].get_attribute("y")) for name in ("0%", "100%"))
    mark = page.locator("#case-mark").evaluate("path => path.getBBox().x")
    assert (mark - one) / (ten - one) == pytest.approx(case.log10_bf_reported, abs=0.01)
    for name, label, sign in (("h1", "same", 1), ("h2", "different", -1)):
        corners = np.array(re.findall(r"H([\d.]+) V([\d.]+)", page.locator(f"#{name}-curve").get_attribute("d")), float)
        values, shares = (corners[:, 0] - one) / (ten - one), (corners[:, 1] - bottom) / (top - bottom)
        own = heldout.log10_bf[heldout.label == label].to_numpy()
        # A validation keeps values to 0.001, and the page gives places to a tenth of a unit, so a step may be that far.
        slack = 0.001 + 0.1 / (ten - one)
        least, most = ((sign * own[:, None] <= sign * values + side * slack).mean(axis=0) for side in (-1, 1))
        assert shares == pytest.approx(shares.clip(least, most), abs=0.001)
