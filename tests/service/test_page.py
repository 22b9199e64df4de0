"""The web page in headless Chromium."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from tests.servers import running_server
from tests.synthetic import encode, street

playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright; .ci/run installs it")
expect = playwright.expect
expect.set_options(timeout=30_000)
NAME = "<img src=x onerror=alert(1)> it's.jpg"


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream", "--enable-unsafe-swiftshader"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def page(browser):
    errors = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on(
            "request",
            lambda request: (
                request.url.startswith("http") and "//127.0.0.1:" not in request.url and errors.append(request)
            ),
        )
        yield page
    assert not errors


def upload(page, content):
    page.set_input_files("#file", {"name": NAME, "mimeType": "image/jpeg", "buffer": content})


def picture(page):
    return page.evaluate("document.querySelector('canvas:not([hidden])')?.toDataURL()")


def enter(page, field, text):
    page.fill(field, text)
    page.press(field, "Tab")


def assert_shows_nothing(page, cause):
    expect(page.get_by_role("alert")).to_contain_text(cause)
    assert picture(page) is None and page.get_by_role("link", name=".png").count() == 0
    assert page.inner_text("#position") + page.inner_text("#values") + page.inner_text("#legend") == ""


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).press("Enter")
    return started.value


def wait_for_new_picture(page, seen):
    for _ in range(300):
        if "working" not in page.inner_text("#status") and picture(page) not in [*seen, None]:
            return picture(page)
        page.wait_for_timeout(100)
    pytest.fail("the picture did not change")


def test_upload_switch_views_and_download(page, server, jpeg):
    page.goto(server.url)
    upload(page, jpeg)
    expect(page.locator("#status")).to_contain_text(f"{NAME}, ")
    assert page.locator("img").count() == 0
    expect(page.locator("#curl")).to_contain_text("it'\\''s.jpg'")
    enter(page, "#height", "1.5")
    seen = [wait_for_new_picture(page, [])]
    page.uncheck("#lines")
    seen.append(wait_for_new_picture(page, seen))
    for view in ("photo", "labels", "terrain", "cutout", "navigable", "segmentations", "ground", "popup"):
        page.select_option("#view", view)
        seen.append(wait_for_new_picture(page, seen))
    page.locator("#model3d").press("ArrowLeft")
    wait_for_new_picture(page, seen)

    page.select_option("#view", "overlay")
    page.select_option("#model", "paper")
    expect(page.locator("#status")).to_contain_text(" ms")
    for _ in range(18):
        page.locator("#picture").press("ArrowDown")
    expect(page.locator("#position")).to_contain_text("support")
    files = {name: download(page, name).path() for name in ("labels_full.png", "layout.json", "popup.glb")}
    assert download(page, "cutout.png").suggested_filename.endswith(" it's-paper-cutout.png")
    with Image.open(files["labels_full.png"]) as labels:
        assert labels.size == (320, 240)
    assert json.loads(files["layout.json"].read_text())["model"]["name"] == "paper"
    assert files["popup.glb"].read_bytes().startswith(b"glTF")


def test_the_example_and_the_copied_command(page, server):
    page.context.grant_permissions(["clipboard-read"])
    page.goto(server.url)
    page.click("#example")
    expect(page.locator("#legend")).to_contain_text("ground, floor")
    page.click("#copy")
    assert page.evaluate("navigator.clipboard.readText()") == page.inner_text("#curl") != ""


def test_the_api_page_lists_the_paths(page, server):
    page.goto(f"{server.url}/docs")
    expect(page.get_by_text("/v1/navigation", exact=True)).to_be_visible()


def test_errors_are_words_and_a_phone_shows_them(page, server, jpeg):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(server.url)
    upload(page, b"not a photo")
    assert_shows_nothing(page, "not an image")
    upload(page, jpeg)
    page.locator("#picture").click()
    expect(page.locator("#position")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.locator("#curl").scroll_into_view_if_needed()
    enter(page, "#key", "s3cret’")
    assert_shows_nothing(page, "curly quote")
    expect(page.get_by_role("alert")).to_be_in_viewport()


def test_a_setting_that_cannot_be_used_leaves_no_old_answer(page, server, jpeg):
    page.goto(server.url)
    upload(page, jpeg)
    page.select_option("#view", "ground")
    assert_shows_nothing(page, "camera's height")
    for field, wrong, cause, right in [
        ("#height", "1.2 metres", "no unit", "0,2"),
        ("#pitch", "10 deg", "no unit", "7,5"),
        ("#pitch", "-60", "no ground is in view", "7,5"),
        ("#hfov", "", "field of view", "60"),
    ]:
        enter(page, field, wrong)
        assert_shows_nothing(page, cause)
        expect(page.locator(field)).to_have_attribute("aria-invalid", "true")
        enter(page, field, right)
        wait_for_new_picture(page, [])
    expect(page.locator("#curl")).to_contain_text("pitch_deg=7.5")
    page.locator("#picture").press("ArrowLeft")
    expect(page.locator("#position")).to_contain_text("1.0")  # the middle of a low camera's 2 m


def test_while_it_works_nothing_old_shows_and_nothing_is_sent_twice(page, server, jpeg):
    page.goto(server.url)
    upload(page, jpeg)
    page.locator("#picture").hover()
    expect(page.locator("#values")).to_contain_text("sky")
    held = []
    page.route("**/v1/layout*", lambda route: held.append(route))
    page.select_option("#model", "paper")
    page.select_option("#view", "segmentations")
    for step in range(15):
        page.fill("#step", str(step))
    assert len(held) == 1 and picture(page) is None and page.inner_text("#values") + page.inner_text("#downloads") == ""
    held[0].continue_()
    wait_for_new_picture(page, [])
    page.unroute_all()
    exif = Image.Exif()
    exif[274] = 6
    upload(page, encode(np.rot90(street()[0]), "WEBP", exif=exif))
    page.select_option("#view", "photo")
    wait_for_new_picture(page, [])
    assert page.inner_text("#values") == ""
    blue = page.locator("#picture").evaluate("canvas => canvas.getContext('2d').getImageData(160, 2, 1, 1).data[2]")
    assert blue > 180  # the sky is at the top


def test_the_webcam_starts_stops_and_is_lost(page, server):
    page.add_init_script("""const ask = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
        window.tracks = [];
        const note = (media) => (tracks.push(...media.getTracks()), media);
        navigator.mediaDevices.getUserMedia = (what) => ask(what).then(note);""")
    page.goto(server.url)
    page.dblclick("#webcam")
    expect(page.locator("#webcam")).to_have_attribute("aria-pressed", "false")
    page.click("#webcam")
    wait_for_new_picture(page, [wait_for_new_picture(page, [])])
    assert page.evaluate("tracks.map((track) => track.readyState)") == ["ended", "live"]
    expect(page.locator("#model")).to_have_value("fast")
    enter(page, "#hfov", "500")
    assert_shows_nothing(page, "field of view")
    enter(page, "#hfov", "60")
    wait_for_new_picture(page, [])
    page.evaluate("tracks[1].dispatchEvent(new Event('ended'))")
    assert_shows_nothing(page, "disconnected")
    expect(page.locator("#webcam")).to_have_attribute("aria-pressed", "false")


def test_a_key_a_hang_and_an_outage_with_the_webcam_on(page):
    settings = "--api-key", "s3cret", "--only", "fast"
    with running_server(*settings) as server:
        page.goto(server.url)
        assert_shows_nothing(page, "API key")
        page.fill("#key", "s3cret")
        page.click("#webcam")
        expect(page.locator("#status")).to_contain_text("webcam.jpg, ")
        assert "s3cret" not in page.inner_text("#curl")
        server.workers()[0].suspend()
        assert_shows_nothing(page, "does not answer")
    with running_server(*settings, port=server.port):
        expect(page.get_by_role("alert")).to_be_hidden()
        wait_for_new_picture(page, [])
