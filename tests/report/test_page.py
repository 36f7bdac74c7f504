import json
import runpy
from pathlib import Path

import pytest

from spacy_lottery.evaluation.scores import Judged, Mention
from spacy_lottery.report.figures import Evidence
from spacy_lottery.report.page import render, write_page
from spacy_lottery.training.reporting import Review
from spacy_lottery.training.run import Run

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "screenshot.py"))
LABEL = '"><img src=x>$\\x{$'
TEXT = "</script><script>document.title='run'</script><img src=y onerror=alert(1)> {{7*7}}"


@pytest.fixture(scope="module")
def hostile(trained, tmp_path_factory):
    """A whole report, with markup wherever a user's text or label can stand."""
    review = Review(Run(trained))
    evidence = review.evidence(review.corpus("test"), TEXT)
    evidence.name, end = TEXT, len(TEXT)
    evidence.judged += [
        Judged(f"{TEXT} needle here", [Mention(0, end, LABEL)], [Mention(0, end, "ORG", 0.5)]),
        Judged(f"needle {TEXT}", [], [Mention(0, 6, LABEL, 0.9)]),
    ]
    figures = json.dumps(evidence.figures())
    for plain, markup in {'"DISEASE"': LABEL, '"DISEASE.txt"': TEXT, '"finetune"': "\0<b>"}.items():
        figures = figures.replace(plain, json.dumps(markup))
    path = tmp_path_factory.mktemp("page") / "report.html"
    write_page(json.loads(figures), path)
    return path


@pytest.mark.skipif(not SCRIPT["BROWSER"], reason="no chromium on the PATH")
def test_the_page_in_a_browser(hostile):
    with SCRIPT["browser_page"](390, 800) as page:
        requests, faults = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.goto(hostile.as_uri())
        assert page.inner_text("h1") == TEXT
        assert page.evaluate("document.scripts.length") == 1
        drawn = "image => image.src.startsWith('data:') && image.naturalWidth > 0"
        assert page.evaluate(f"[...document.images].every({drawn}) && document.images.length") >= 5
        assert page.evaluate("document.documentElement.scrollWidth") == 390

        errors = page.locator("#mistakes article:visible")
        first = errors.count()
        page.click("#mistakes .more")
        assert errors.count() > first
        page.fill("[name=words]", "NEEDLE")
        assert errors.count() == 2
        page.click("#filter >> text=Wrong type")
        assert errors.count() == 1
        assert errors.locator("mark").first.text_content() == TEXT + LABEL
        page.select_option("[name=label]", label="PERSON")
        assert errors.count() == 0 and page.is_visible("text=No listed error")
        page.select_option("[name=label]", label=LABEL)
        page.click("#filter >> text=Spurious")
        assert errors.locator(".entities").first.text_content() == f"needle {TEXT}"
    assert [url for url in requests if not url.startswith("data:")] == [hostile.as_uri()]
    assert faults == []


def test_the_page_is_small_however_many_and_long_the_errors():
    labels = [f"{number}{'<' * 200}" for number in range(60)]
    gold = [Mention(4 * i, 4 * i + 3, labels[i]) for i in range(60)]
    predicted = [Mention(4 * i, 4 * i + 2, labels[i], 0.5) for i in range(60)]
    figures = Evidence("big", "gold", [Judged('""" ' * 900, gold, predicted)] * 100).figures()
    assert figures["errors"]["kinds"]["boundary"] == 6000
    assert len(render(figures).encode()) < 3_000_000
