"""The web page in headless Chromium."""

import json
import shutil

import pytest
from PIL import Image

from tests.servers import running_server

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
    return page.evaluate("document.querySelector('canvas:not([hidden])').toDataURL()")


def wait_for_new_picture(page, seen):
    for _ in range(300):
        if "working" not in page.inner_text("#status") and picture(page) not in seen:
            return picture(page)
        page.wait_for_timeout(100)
    pytest.fail("the picture did not change")


def test_upload_switch_views_and_download(page, server, jpeg):
    page.goto(server.url)
    upload(page, jpeg)
    expect(page.locator("#status")).to_contain_text(f"{NAME}, ")
    assert page.locator("img").count() == 0
    expect(page.locator("#curl")).to_contain_text("it'\\''s.jpg'")
    page.fill("#height", "1.5")
    page.press("#height", "Tab")
    seen = [picture(page)]
    for view in ("photo", "labels", "navigable", "segmentations", "ground", "popup"):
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
    files = {}
    for name in ("labels_full.png", "layout.json", "popup.glb"):
        with page.expect_download() as download:
            page.get_by_role("link", name=name).press("Enter")
        files[name] = download.value.path()
    with Image.open(files["labels_full.png"]) as labels:
        assert labels.size == (320, 240)
    assert json.loads(files["layout.json"].read_text())["model"]["name"] == "paper"
    assert files["popup.glb"].read_bytes().startswith(b"glTF")


def test_errors_are_words_and_a_phone_needs_no_scrolling_sideways(page, server, jpeg):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(server.url)
    upload(page, b"not a photo")
    expect(page.get_by_role("alert")).to_contain_text("not an image")
    upload(page, jpeg)
    expect(page.get_by_role("alert")).to_be_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_webcam_with_a_key(page):
    with running_server("--api-key", "s3cret") as server:
        page.goto(server.url)
        expect(page.get_by_role("alert")).to_contain_text("API key")
        page.fill("#key", "s3cret")
        page.click("#webcam")
        expect(page.locator("#status")).to_contain_text("webcam.jpg, ")
        wait_for_new_picture(page, [picture(page)])
        assert "s3cret" not in page.inner_text("#curl")
