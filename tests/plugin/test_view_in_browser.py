"""The viewer in Chromium, opened from the disk. `make test-browser` installs playwright."""

import shutil

import pytest

from tests.support.contrast import CONTRAST
from tests.support.scripted import cast, factor_in, solution

pytestmark = pytest.mark.heavy

MARKUP = "</script><img src=x onerror=document.title='ran'><!-- $style \u202e \ud800"


def respond(request):
    """The candidate loses t02 wholly, t01 by half and t04 by a crash. The baseline loses t03."""
    factor = factor_in(request.prompt)
    if request.model == "acme/good":
        return "I cannot say." if factor == 4 else cast(request)
    if factor == 3:
        return f"{MARKUP}\n```python\ndef solve(xs):\n    return '<b>bold</b>'\n```"
    if factor == 5:
        return "```python\ndef solve(xs):\n    return 5 * sum(xs) // (len(xs) % 2)\n```"
    return solution(request.prompt, half=factor == 2)


@pytest.fixture
def visit(project):
    from playwright.sync_api import sync_playwright

    project.server.respond = respond
    # The order of the losses depends on the drawn tests.
    gate = ("--ubx-models=acme/good,cog/half", "--ubx-baseline=acme/good", "--ubx-seed=viewer")
    assert project.run(*project.tasks(5, tests=24), *gate, "--ubx-view").ret == 10
    folder, trouble = (project.suite / "view").as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

        def visit(address=f"{folder}/index.html", **options):
            page = browser.new_page(**options)
            page.set_default_timeout(90_000)
            page.on("pageerror", lambda error: trouble.append(error))
            page.on("console", lambda message: trouble.append(message.text))
            page.on("request", lambda request: request.url.startswith(folder) or trouble.append(request.url))
            page.goto(address)
            page.wait_for_selector(".prompt")
            return page

        yield visit
    assert not trouble


def listed(page, view):
    page.wait_for_selector(f"#views [aria-current]:text('{view}')")
    return page.locator("#list .what b").all_text_contents()


def test_it_opens_on_the_worst_loss_and_every_view_has_a_link(visit):
    page = visit()
    assert listed(page, "Lost") == ["t02", "t01", "t04"]
    assert page.inner_text("dd.input").startswith("solve([") and page.inner_text("dd.got") == "'<b>bold</b>'"
    assert page.locator("article .keyword").count() == 4 and "factor 3" in page.inner_text(".prompt")

    page.click("text=Raw reply")
    page.wait_for_selector("article .prose")
    assert MARKUP.partition(" \u202e")[0] + " \\u202e" in page.locator("article").last.inner_text()
    assert page.locator("main img, main pre b").count() == 0 and page.title().startswith("Private")

    for key in "jjjk":
        page.keyboard.press(key)
    page.wait_for_selector("h1:text('t01')")
    page.select_option("[name=verdict]", "crash")
    page.wait_for_selector("dd.got:has-text('ZeroDivisionError')")
    assert listed(page, "Lost") == ["t04"]
    assert visit(page.url).inner_text("main") == page.inner_text("main")

    page.go_back()
    page.click("#views >> text=Won")
    assert listed(page, "Won") == ["t03"]
    page.wait_for_selector("text=The answer holds no code")
    page.click("#views >> text=All")
    assert len(listed(page, "All")) == 5
    page.keyboard.press("/")
    page.keyboard.type("006.md")
    assert listed(page, "All") == ["t05"]
    page.keyboard.type("jk")
    page.wait_for_selector("text=No task fits")


def test_code_that_is_much_alike_shows_where_it_differs(visit):
    page = visit()
    lines = [f"x{number} = {number}" for number in range(60)]
    ours = "\n".join([*lines[:50], "x50 = -50", *lines[51:], "x1 = 1"])
    draw = """([ours, theirs]) =>
      document.querySelector(".body").replaceChildren(compared(ours, "python", theirs, "old") ?? "unlike")"""
    page.evaluate(draw, [ours, "\n".join(lines)])
    assert page.locator(".differs:visible").all_text_contents() == ["x50 = -50", "x1 = 1"]
    assert page.locator(".compared pre > div").all_text_contents() == ours.split("\n")
    assert "48 lines in common" in page.inner_text(".compared") and page.is_hidden("text=x20")
    page.evaluate(draw, [ours, "\n".join(lines[:20])])
    assert page.inner_text(".body") == "unlike"


def test_it_is_legible_light_dark_and_narrow(visit):
    for scheme in ("light", "dark"):
        for width in (340, 900, 1400):
            page = visit(color_scheme=scheme, viewport={"width": width, "height": 800})
            seen = page.evaluate(f"({CONTRAST})()")
            assert seen["contrast"] >= 4.5 and (seen["background"] > 0.5) == (scheme == "light")
            overflow = "(elements) => elements.map((each) => each.scrollWidth - each.clientWidth)"
            assert page.eval_on_selector_all("html, main, aside", overflow) == [0, 0, 0]
            assert page.is_visible("header >> text=Private") and page.is_visible("dd.input")
