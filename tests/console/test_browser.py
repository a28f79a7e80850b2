"""The console in a real Chromium."""

import json
import re
import shutil
import subprocess
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.rig import RUMOUR
from tests.helpers import REPEATS, STORY, deletion, live, require, rows, run

pytestmark = pytest.mark.browser
expect.set_options(timeout=60_000)

HOSTILE = (
    '<img src=x onerror="window.hacked=1"></title></script><script>window.hacked=1</script>'
    "{{ 7*7 }} ${window.hacked=1} ` \\"
)
CAKE = "What a lovely cake, thank you all"


@pytest.fixture(scope="module")
def browser():
    require("chromium")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def page(browser, start):
    """It closes before the consoles do, and fails if the browser logged an error."""
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        opened = context.new_page()
        opened.errors, hosts = [], set()
        opened.on("console", lambda line: line.type == "error" and opened.errors.append(line.text))
        opened.on("pageerror", lambda error: opened.errors.append(str(error)))
        opened.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        yield opened
    assert opened.errors == []
    assert hosts == {"127.0.0.1"}


def visit(page, url):
    page.goto(url)
    page.wait_for_function("window.did_handshake")


def choose(page, name, option):
    page.locator(".q-select", has_text=name).click()
    page.get_by_role("option", name=option).click()
    expect(page.locator(".q-menu")).to_have_count(0)


def texts(page):
    return page.locator(".queue .text")


@pytest.mark.corpora
def test_real_threads_fill_the_queue_and_one_opens(start, page):
    scored = rows(run("score", "rumoureval2017:test", "--at=24h"))
    scored.sort(key=lambda v: (v["priority"], v["source"]["created_at"]), reverse=True)
    console = start("monitor", "rumoureval2017:test", "--speed=20000")
    visit(page, console.url)
    count = page.locator(".count h1")
    assert count.inner_text() != "28 threads"
    expect(page.get_by_text("Replay of rumoureval2017:test")).to_be_visible()
    expect(count).to_have_text("28 threads", timeout=300_000)
    expected = [f"{v['priority']:.2f}" for v in scored]
    expect(page.locator(".queue .priority b")).to_have_text(expected[:25], timeout=300_000)
    expect(page.locator(".queue .feed.replay")).to_have_count(25)
    expect(page.locator(".queue .label")).to_have_count(0)
    page.get_by_role("link", name="Next →").click()
    expect(page.locator(".queue .priority b")).to_have_text(expected[25:])

    largest = max(scored, key=lambda v: v["replies"])
    visit(page, console.url)
    page.get_by_label("Search").fill(largest["thread_id"])
    expect(count).to_have_text("1 thread")
    page.locator(".queue a").click()
    expect(page.locator("h1.words")).to_have_text(largest["source"]["text"])
    expect(page.get_by_role("link", name="Open the original")).to_have_attribute(
        "href", largest["source"]["url"]
    )
    expect(page.locator(".chart svg")).to_have_count(2)
    page.wait_for_function("window.did_handshake")
    assert page.locator(".tree .depth-1").count() == 0
    page.get_by_role("button", name=re.compile(r"Show \d+ repl")).first.click()
    expect(page.locator(".tree .depth-1").first).to_be_visible()
    page.get_by_role("button", name="Query").click()
    queries = console.get(
        "/api/replies", params={"thread_id": largest["thread_id"], "stance": "query"}
    )
    expect(page.locator(".tree li .about .tally")).to_have_text(["query"] * queries.json()["total"])


def test_empty_queue_says_how_to_send_a_post_and_that_works(start, page):
    require("curl")
    visit(page, start("monitor").url)
    subprocess.run(page.locator("pre").inner_text(), shell=True, check=True)
    expect(texts(page)).to_have_text(["Reports say the bridge has collapsed"])
    expect(page.locator(".queue .feed")).to_have_text("Live")


def test_queue_holds_still_under_the_pointer_and_under_the_keys(start, page):
    console = start("monitor")
    console.add(live("cake", 400, text=CAKE))
    visit(page, console.url)
    page.locator(".queue a").hover()
    place = page.locator(".queue a").bounding_box()
    console.add(live("dam", text=RUMOUR), live("r", 390, "cake"))
    expect(texts(page)).to_have_text([CAKE, RUMOUR])
    expect(page.locator(".queue a").first).to_contain_text("1 reply")
    expect(page.get_by_text("Order held")).to_be_visible()
    assert page.locator(".queue a").first.bounding_box() == place
    page.mouse.move(0, 0)
    expect(texts(page)).to_have_text([RUMOUR, CAKE])

    page.keyboard.type("jj")
    console.add(deletion("dam", "dam"))
    expect(page.locator(".queue a").first).to_contain_text("has been deleted")
    page.keyboard.press("Enter")
    expect(page.locator("h1.words")).to_have_text(CAKE)
    page.keyboard.press("Escape")
    expect(texts(page)).to_have_text([CAKE])


def test_filters_narrow_the_queue_and_its_export_and_outlast_a_reload(start, page):
    console = start("monitor")
    console.add(
        live("a", text=RUMOUR, platform="bluesky"),
        live("b", text=CAKE, platform="bluesky"),
        live("c", text="Another dam", platform="reddit"),
    )
    visit(page, console.url)
    page.keyboard.type("/DAM")
    expect(texts(page)).to_have_text([RUMOUR, "Another dam"])
    choose(page, "Platform", "bluesky")
    choose(page, "Feed", "live")
    page.get_by_role("checkbox", name="Unresolved").click()
    expect(page).to_have_url(f"{console.url}/?q=DAM&feed=live&platform=bluesky&unresolved=true")
    visit(page, page.url)
    expect(texts(page)).to_have_text([RUMOUR])
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON").click()
    assert [v["thread_id"] for v in json.loads(download.value.path().read_text())] == ["a"]
    choose(page, "Label", "False")
    expect(page.get_by_text("No thread matches")).to_be_visible()


def test_lost_connection_is_plain_and_the_page_comes_back_by_itself(start, page):
    first = start("monitor")
    first.add(live("cake", text=CAKE))
    visit(page, f"{first.url}/?feed=live")
    first.process.kill()
    first.process.wait()
    expect(page.get_by_text("Connection lost")).to_be_visible()
    expect(page.get_by_text("Running")).to_be_hidden()
    start("monitor", "--port", urlsplit(first.url).port).add(live("dam", text=RUMOUR))
    expect(texts(page)).to_have_text([RUMOUR, CAKE])
    expect(page.get_by_text("Connection lost")).to_be_hidden()
    assert page.url.endswith("?feed=live")
    # While the server is away, the browser itself logs each attempt to reach it.
    page.errors[:] = [error for error in page.errors if "net::ERR_" not in error]


def test_hostile_text_stays_text_in_every_view_at_a_phones_width(start, page):
    console, arabic = start("monitor"), "انهار السد صباح اليوم!"
    fields = {"text": HOSTILE, "author": HOSTILE, "platform": HOSTILE, "url": "javascript:hacked=1"}
    console.add(
        live("..", 400, **fields),
        live(HOSTILE, 390, "..", stance="deny", **fields),
        live("long", 380, "..", text="w" * 3000, url="https://example.org/1"),
        live("arabic", text=arabic),
    )
    console.post("/api/posts", json=[{"<b>": HOSTILE[:50]}])
    page.set_viewport_size({"width": 360, "height": 740})

    def check():
        assert page.evaluate("window.hacked") is None
        assert page.locator(".view img, .view script, [href^=javascript]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    visit(page, console.url)
    expect(texts(page).filter(has_text=arabic)).to_have_css("direction", "rtl")
    choose(page, "Platform", "<img")
    expect(texts(page)).to_have_text([HOSTILE])
    check()
    page.locator(".queue a").click()
    expect(page.locator(".words")).to_have_text([HOSTILE, HOSTILE, HOSTILE, "w" * 3000])
    expect(page).to_have_title(f"{HOSTILE[:60]} · rumorwatch")
    expect(page.get_by_role("link", name="Open")).to_have_attribute("href", "https://example.org/1")
    check()
    page.get_by_role("link", name="System").click()
    expect(page.locator(".reason")).to_contain_text("id: Field required")
    expect(page.locator("code")).to_contain_text('{"<b>":"<img src=x')
    check()


def test_theme_follows_the_system_until_it_is_chosen(start, page):
    console = start("monitor")
    page.emulate_media(color_scheme="dark")
    visit(page, console.url)
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 21, 26)")
    page.get_by_role("button", name="Theme").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")
    visit(page, f"{console.url}/system")
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")


@pytest.mark.large
def test_demo_waits_for_its_visitor_and_ends_with_the_dam_denied(start, page):
    console = start("demo", "--speed=20000", "--token", "a-token-for-a-test")
    visit(page, f"{console.url}/?token=a-token-for-a-test")
    assert "token" not in page.url
    labelled = page.locator(".queue a", has_text="has burst")
    expect(labelled.locator(".decided")).to_have_text("✕ false by an authority")
    labelled.click()
    expect(page.locator(".finding")).to_contain_text("Statement by Marrowby Water")
    expect(page.locator(".chart").first).to_contain_text("statement: false")


@pytest.mark.large
def test_resolving_a_thread_labels_its_repeats_and_withdrawing_takes_that_back(start, page):
    console = start("monitor", STORY, REPEATS, "--speed=max")
    console.events(8 * 28, from_start=True)
    visit(page, f"{console.url}/?q=mayor")
    expect(texts(page)).to_have_count(4)
    thread = page.context.new_page()
    visit(thread, f"{console.url}/thread?id=mayor")
    thread.get_by_role("button", name="Resolve").click()
    thread.get_by_role("button", name="False").click()
    thread.get_by_label("The claim").fill("The mayor of Marrowby has left the country")
    thread.get_by_label("Your name").fill("Desk")
    thread.get_by_label("Note").fill(HOSTILE)
    thread.get_by_role("button", name="Save").click()
    expect(page.get_by_text("repeats a resolved claim")).to_have_count(2)
    expect(page.get_by_text("resolved by a person")).to_have_count(1)
    expect(page.locator(".queue a", has_text="hoax")).to_contain_text("No label")
    expect(thread.locator(".resolutions .words")).to_have_text(HOSTILE)

    thread.get_by_role("button", name="Correct or withdraw").click()
    thread.get_by_role("button", name="Withdraw", exact=True).click()
    expect(page.locator(".queue .label")).to_have_count(0)
    expect(thread.locator(".resolutions details")).to_contain_text("Withdrawn by Desk")


def test_colleagues_see_each_others_marks_on_claims_and_can_undo_them(start, page):
    console = start("monitor")
    console.add(live("a", 9, text=RUMOUR), live("b", text=RUMOUR + "!"), live("c", text=CAKE))
    colleague = page.context.new_page()
    for each in (colleague, page):
        visit(each, f"{console.url}/claims")
    dam, theirs = (each.locator(".claims .card", has_text="dam") for each in (page, colleague))
    expect(page.locator(".claims .card").first).to_contain_text("2 threads")
    page.get_by_label("Your name").fill("Desk")
    dam.get_by_role("button", name="I'm on it").click()
    expect(theirs).to_contain_text("Desk is on it")
    dam.get_by_role("button", name="Undo").click()
    expect(theirs).not_to_contain_text("Desk is on it")
    dam.get_by_role("button", name="Take out").last.click()
    expect(theirs).to_have_count(2)
    page.locator(".claims .card", has_text="cake").get_by_role(
        "button", name="Not checkable"
    ).click()
    expect(colleague.locator(".claims .card").last).to_contain_text("Desk dismissed it")
    assert console.queue(unresolved=True) == console.queue()
