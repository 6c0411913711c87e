"""The HTML report in headless Chromium, which must be on the PATH."""

import functools
import html
import json
import re
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pytest_unbenchmaxxed._report import page
from pytest_unbenchmaxxed._studies.watching import history, lines
from pytest_unbenchmaxxed._studies.watching import page as history_page
from tests.support.contrast import CONTRAST
from tests.support.histories import busy_history
from tests.support.scorecards import AWKWARD_LABELS, busy_scorecard

pytestmark = pytest.mark.heavy

# The report sits in a frame because Chromium's window cannot be as narrow as a phone.
PROBE = """<!doctype html><link rel="icon" href="data:,">
<script>
function measure(frame) {
  const doc = frame.contentDocument, all = (query) => [...doc.querySelectorAll(query)];
  const box = (element) => element.getBoundingClientRect();
  const along = (e, x) => (x - box(e.parentElement).left) / box(e.parentElement).width;
  const ranking = (query) => [...doc.querySelector(".chart")?.querySelectorAll(query) ?? []];
  document.querySelector("pre").textContent = JSON.stringify({
    title: doc.title,
    ...(CONTRAST)(doc),
    overflow: doc.documentElement.scrollWidth - doc.documentElement.clientWidth,
    headings: all("h2").map((e) => e.textContent),
    dots: ranking(".dot").map((e) => along(e, box(e).left + box(e).width / 2)),
    bars: ranking(".interval").flatMap((e) => [along(e, box(e).left), along(e, box(e).right)]),
    cells: all(".strip > i").filter((e) => box(e).width > 0.5 && box(e).height > 10).length,
  });
}
</script><pre></pre><iframe src="report.html" onload="measure(this)" style="border:0;width:WIDTHpx"></iframe>
"""


@pytest.fixture
def open_in_chromium(tmp_path):
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    def visit(card, width, scheme):
        text = card if isinstance(card, str) else page.render(card)
        (tmp_path / "report.html").write_text(text, encoding="utf-8")
        (tmp_path / "probe.html").write_text(PROBE.replace("CONTRAST", CONTRAST).replace("WIDTH", str(width)))
        command = [
            "chromium",
            "--headless",
            "--no-sandbox",  # Chromium's own does not start as root, which CI containers are.
            "--disable-gpu",
            "--disable-background-networking",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--user-data-dir={tmp_path / 'profile'}",
            f"--blink-settings=preferredColorScheme={int(scheme == 'light')}",
            "--dump-dom",
            f"http://127.0.0.1:{server.server_port}/probe.html",
        ]
        dom = subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout
        return json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom)[1])) | {"requests": requests}

    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield visit
        server.shutdown()


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [360, 1200])
def test_the_page_draws_the_scorecard_legibly(open_in_chromium, width, scheme):
    card = busy_scorecard(tasks=200, trials=2)
    seen = open_in_chromium(card, width, scheme)
    assert seen["requests"] == ["/probe.html", "/report.html"]
    assert seen["overflow"] == 0
    assert (seen["background"] > 0.5) == (scheme == "light")
    assert seen["contrast"] >= 4.5
    assert seen["dots"] == pytest.approx([row.score for row in card.contestants], abs=0.005)
    assert seen["bars"] == pytest.approx([bound for row in card.contestants for bound in row.ci], abs=0.005)
    assert seen["cells"] == 200 * 5
    assert {"Against old", "Points by difficulty", "Why answers missed"} < set(seen["headings"])


@pytest.mark.parametrize("width", [320, 760])
def test_awkward_labels_neither_run_nor_stretch_the_page(open_in_chromium, width):
    card = busy_scorecard(AWKWARD_LABELS[::-1], tasks=12)
    seen = open_in_chromium(card, width, "light")
    assert seen["title"] == f"Suite {card.suite} - unbenchmaxxed"
    assert seen["requests"] == ["/probe.html", "/report.html"]
    assert seen["overflow"] == 0


@pytest.mark.parametrize(("width", "scheme"), [(320, "light"), (1200, "dark")])
def test_a_history_is_legible_with_any_label(open_in_chromium, tmp_path, width, scheme):
    (path := tmp_path / "n.jsonl").write_text(busy_history(AWKWARD_LABELS[::-1]))
    drawn = history_page.render("n", lines.lines_of(history.read_history(path).nights()))
    seen = open_in_chromium(drawn, width, scheme)
    assert seen["title"] == "Watching n - unbenchmaxxed" and "A sure drop" in seen["headings"]
    assert seen["requests"] == ["/probe.html", "/report.html"]
    assert seen["overflow"] == 0
    assert seen["contrast"] >= 4.5
