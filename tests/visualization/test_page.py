"""The page, driven in headless Chromium."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

ROWS, BOXES = "#list > li:visible", ".box:not(.truth):visible"


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if found is None:
        pytest.skip("neither chromium nor google-chrome is on PATH")
    with playwright.sync_playwright() as driver:
        flags = ["--disable-quic", "--enable-unsafe-swiftshader"]  # WebGL without a GPU
        yield driver.chromium.launch(executable_path=found, args=flags)


@pytest.fixture
def open_page(browser, visualizer, room, sample, tmp_path):
    """Afterwards, checks that the page logged no error and asked for nothing but itself."""
    page = browser.new_page(viewport=dict(width=900, height=600))
    address = (tmp_path / "room.html").as_uri()
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def open_(name="room", **options):
        out_file = tmp_path / "room.png"
        visualizer.add_datasample(name, dict(points=room), sample, out_file=out_file, **options)
        page.goto(address)
        return page

    yield open_
    page.close()
    assert errors == []
    assert requests == [address]


def find_bed(page):
    """The centre and the area of the red pixels that WebGL drew."""
    shot = page.locator("#room").screenshot(style="svg, nav { visibility: hidden }")
    red, green, _ = np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), int).T
    pixels = np.argwhere(red > green + 80)
    return pixels.mean(axis=0), len(pixels)


def test_choosing_works_both_ways(open_page):
    page = open_page()
    page.get_by_text("a tall lamp.").click()
    expect(page.locator(".badge.selected")).to_have_text("2")
    expect(page.locator(".box.selected")).to_have_count(1)

    page.keyboard.press("Escape")
    expect(page.locator(".selected")).to_have_count(0)
    page.mouse.click(*find_bed(page)[0])
    chosen = page.locator("li.selected")
    expect(chosen).to_contain_text("score 0.90 · IoU 0.75 · CIDEr")
    expect(chosen.get_by_text("a low bed")).to_be_visible()
    expect(page.locator(".truth.related")).to_be_visible()


def test_search_and_slider_filter_captions_and_boxes(open_page):
    page = open_page()
    expect(page.locator(f"{ROWS}.missed .label")).to_have_text(["desk"])
    page.fill("#search", "RED a")
    expect(page.locator(f"{ROWS} .label")).to_have_text(["bed", "sofa"])
    expect(page.locator(BOXES)).to_have_count(2)

    page.fill("#search", "")
    page.fill("#score", "0.7")
    expect(page.locator(BOXES)).to_have_count(1)
    expect(page.locator(f"{ROWS}.missed .label")).to_have_text(["desk", "sofa"])
    expect(page.locator(".truth:visible")).to_have_count(2)
    page.check("#show-truth")
    expect(page.locator(".truth:visible")).to_have_count(3)


def test_the_room_pans_zooms_and_orbits(open_page):
    page = open_page()
    centre, area = find_bed(page)
    assert area > 3000

    def drag(button):
        page.mouse.move(100, 400)
        page.mouse.down(button=button)
        page.mouse.move(180, 430)
        page.mouse.up(button=button)

    drag("right")
    np.testing.assert_allclose(find_bed(page)[0] - centre, [80, 30], atol=2)
    page.mouse.wheel(0, 300)
    assert find_bed(page)[1] < area / 2
    page.click("#reset")
    np.testing.assert_allclose(find_bed(page)[0], centre, atol=1)
    drag("left")
    assert np.linalg.norm(find_bed(page)[0] - centre) > 10
    expect(page.locator(".selected")).to_have_count(0)


def test_text_is_never_markup(open_page, visualizer, sample):
    text = "</script></title><!--<b id='bold'>$scene ${script} &amp; é</b>"
    visualizer.dataset_meta = dict(classes=[text] * 4)
    sample.pred_instances_3d.captions = [text] * 3
    page = open_page(text, draw_gt=False)
    assert page.title() == text
    for selector in "h1", ".label", ".caption":
        expect(page.locator(selector).first).to_have_text(text)
    expect(page.locator("#bold")).to_have_count(0)
    expect(page.locator("#show-truth")).to_be_hidden()


def test_the_page_carries_its_chinese_and_finds_words_in_it(open_page, sample):
    sample.pred_instances_3d.captions = ["红 色 的 床 。", "это лампа .", "ソ フ ァ で す"]
    page = open_page(draw_gt=False)
    expect(page.locator(".caption")).to_have_text(["红色的床。", "это лампа.", "ソファです"])
    assert page.evaluate("async () => (await document.fonts.load('9px carried', '床')).length") == 1
    page.fill("#search", "红色")
    expect(page.locator(f"{ROWS} .label")).to_have_text(["bed"])


def test_a_scan_without_objects(open_page):
    page = open_page(draw_gt=False, pred_score_thr=1)
    expect(page.locator("#summary")).to_have_text("0 of 0 objects")
    assert find_bed(page)[1] > 3000
