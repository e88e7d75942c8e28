"""The page, driven in headless Chromium, or in Firefox with `VOTE2CAP_TEST_BROWSER=firefox`."""

import io
import os
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from vote2cap_detr.ops.boxes import to_depth_boxes

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

ROWS, BOXES = "#list > li:not([hidden])", ".box:not(.truth):visible"
BED, STOOL = (200, 0, 0), (0, 200, 200)


def on_path(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"none of {names} is on PATH")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        if os.environ.get("VOTE2CAP_TEST_BROWSER") == "firefox":
            yield driver.firefox.launch(
                channel="moz-firefox",  # Mozilla's own build, not Playwright's
                executable_path=on_path("firefox-esr", "firefox"),
                headless=False,  # or it has no WebGL
                firefox_user_prefs={
                    "webgl.force-enabled": True,
                    "network.dns.disabled": True,
                    "browser.sessionhistory.max_total_viewers": 0,  # Back loads the page anew
                },
            )
        else:
            yield driver.chromium.launch(
                executable_path=on_path("chromium", "google-chrome"),
                args=["--disable-quic", "--disable-gpu", "--enable-unsafe-swiftshader"],
            )


@pytest.fixture(scope="module")
def tab(browser):
    """One for all tests, since a new one takes seconds. With it come its errors and requests."""
    page, errors, requests = browser.new_page(), [], set()
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("request", lambda request: requests.add(request.url))
    return page, errors, requests


@pytest.fixture
def open_page(tab, visualizer, room, sample, tmp_path, without_picture):
    """Afterwards, checks that the page logged no error and asked for nothing but itself."""
    page, errors, requests = tab
    errors.clear()
    requests.clear()
    address = (tmp_path / "room.html").as_uri()

    def open_(points=room, sample=sample, name="room", size=(600, 380), **options):
        out_file = tmp_path / "room.png"
        visualizer.add_datasample(name, dict(points=points), sample, out_file=out_file, **options)
        page.goto("about:blank")  # or the last test's room is drawn again
        page.set_viewport_size(dict(width=size[0], height=size[1]))
        page.goto(address)
        return page

    yield open_
    assert errors == []
    assert {url for url in requests if not url.startswith("data:")} <= {address}


def find(page, color):
    """The centre and the area of the pixels that WebGL drew in this hue, unfaded."""
    shot = page.locator("#room").screenshot(style="svg { opacity: 0 }")
    image = np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), int).swapaxes(0, 1)
    is_bright = np.array(color) > 0
    pixels = np.argwhere(image[..., is_bright].min(2) > 2 * image[..., ~is_bright].max(2) + 10)
    return pixels.sum(axis=0) / max(len(pixels), 1), len(pixels)


def middle(locator):
    box = locator.evaluate("(element) => element.getBoundingClientRect().toJSON()")
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def drag(page, dx, dy, button="left"):
    page.mouse.move(60, 250)
    page.mouse.down(button=button)
    page.mouse.move(60 + dx, 250 + dy)
    page.mouse.up(button=button)


def test_choosing_works_both_ways(open_page):
    page = open_page(size=(900, 600))
    page.get_by_text("a tall lamp.").click()
    expect(page.locator(".badge.selected")).to_have_text("2")
    expect(page.locator(".box.selected")).to_have_count(1)

    page.keyboard.press("Escape")
    expect(page.locator(".selected")).to_have_count(0)
    page.mouse.click(*find(page, BED)[0])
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
    centre, area = find(page, BED)
    assert area > 1200

    drag(page, 80, 30, "right")
    np.testing.assert_allclose(find(page, BED)[0] - centre, [80, 30], atol=2)
    page.mouse.wheel(0, 300)
    assert find(page, BED)[1] < area / 2
    page.click("#reset")
    np.testing.assert_allclose(find(page, BED)[0], centre, atol=1)
    drag(page, 80, 30)
    assert np.linalg.norm(find(page, BED)[0] - centre) > 10
    expect(page.locator(".selected")).to_have_count(0)


def test_the_view_goes_to_a_chosen_object_and_what_hides_it_gives_way(open_page, furnished):
    page = open_page(*furnished)
    assert find(page, STOOL)[1] == 0
    page.mouse.move(20, 20)
    page.mouse.wheel(0, -1500)
    page.fill("#search", "stool")
    page.click(ROWS)
    centre, area = find(page, STOOL)
    np.testing.assert_allclose(centre, middle(page.locator("#room")), atol=5)
    assert area > 4000
    page.keyboard.press("Escape")
    assert find(page, STOOL)[1] < area / 20


def test_a_click_takes_what_is_seen_and_the_next_steps_deeper(open_page, furnished):
    page = open_page(*furnished)
    over_stool = middle(page.locator(BOXES).nth(2))
    for caption in "a table", "a stool", "a table":
        page.mouse.click(*over_stool)
        expect(page.locator("li.selected .caption")).to_have_text(caption)


def test_dragging_circles_what_was_zoomed_in_on(open_page, furnished):
    page = open_page(*furnished)
    page.mouse.move(*(top := middle(page.locator(".faces").first) - [0, 10]))
    page.mouse.wheel(0, -400)
    for _ in range(2):  # half a turn
        drag(page, 236, 0)
        np.testing.assert_allclose(find(page, BED)[0], top, atol=30)


def test_the_keyboard_alone_moves_the_view_and_chooses(open_page):
    page = open_page()
    centre, area = find(page, BED)
    page.keyboard.press("Tab")
    page.keyboard.press("Shift+ArrowRight")
    np.testing.assert_allclose(find(page, BED)[0] - centre, [30, 0], atol=2)
    page.keyboard.press("+")
    assert find(page, BED)[1] == pytest.approx(area * 1.25**2, rel=0.05)
    area = find(page, BED)[1]
    for _ in range(6):
        page.keyboard.press("ArrowUp")
    assert find(page, BED)[1] < 0.8 * area  # from the side

    page.get_by_role("slider", name="Score").press("ArrowRight")
    expect(page.locator("#threshold")).to_have_text("0.01")
    page.locator(ROWS).first.press("Enter")
    page.keyboard.press("Tab")
    expect(page.locator(ROWS).nth(1)).to_be_focused()
    expect(page.locator(".badge.selected")).to_have_text("1")
    page.keyboard.press("Space")
    expect(page.locator(".badge.selected")).to_have_text("2")


@pytest.mark.parametrize("size", [(667, 331), (390, 720)])
def test_a_phone_has_room_for_the_list_and_for_every_number(open_page, sample, size):
    sample.pred_instances_3d = sample.pred_instances_3d[[0, 1, 2] * 2]
    page = open_page(size=size)
    find(page, BED)  # waits for the first frame
    expect(page.locator(ROWS).first).to_be_in_viewport(ratio=0.99)
    for badge in page.locator(".badge text").all():
        page.mouse.click(*middle(badge))
        expect(page.locator("li.selected .number")).to_have_text(badge.text_content())
        expect(page.locator("li.selected")).to_be_in_viewport(ratio=0.99)


def test_controls_and_list_agree_after_back(open_page):
    page = open_page()
    page.fill("#search", "red")
    page.fill("#score", "0.5")
    page.goto("about:blank")
    page.go_back()
    find(page, BED)  # waits for the first frame, by when a browser may have refilled the controls
    search, score = page.input_value("#search"), float(page.input_value("#score"))
    expect(page.locator("#threshold")).to_have_text(f"{score:.2f}")
    shown = {("red", 0.5): "bed", ("", 0): "bed lamp sofa desk"}[search, score]
    expect(page.locator(f"{ROWS} .label")).to_have_text(shown.split())


def test_the_slider_keeps_the_scores_that_rows_show(open_page, sample):
    sample.pred_instances_3d.scores_3d = torch.tensor([0.99, 0.986, 0.984])
    page = open_page(draw_gt=False)
    page.fill("#score", "0.99")
    expect(page.locator(f"{ROWS} .figures")).to_have_text(["score 0.99"] * 2)


def test_a_loose_box_counts_only_at_the_lower_iou(open_page, sample):
    boxes = [[2, 1.5, 0.3, 0.96, 1, 0.6], [2, 1.5, 0.3, 0.6, 1, 0.6], [4, 3, 0.4, 1, 1, 0.8]]
    sample.pred_instances_3d.bboxes_3d = to_depth_boxes(torch.tensor(boxes))
    page = open_page()
    loose, looser = page.locator(".figures").all()[:2]
    expect(loose).to_have_text("score 0.90 · IoU 0.48 · too loose: a miss")
    expect(page.locator("#summary")).to_contain_text("2 of 3 true objects missed")
    page.select_option("#match-iou", "0.25")
    expect(loose).to_contain_text("IoU 0.48 · CIDEr")
    expect(looser).to_have_text("score 0.60 · IoU 0.30 · duplicate")
    expect(page.locator("#summary")).to_contain_text("1 of 3 true objects missed")


def test_the_worst_can_be_sorted_first_filtered_and_found_by_a_reference(open_page):
    page = open_page()
    labels = page.locator(f"{ROWS} .label")
    for order, expected in [
        ("cider", "desk bed lamp sofa"),  # the last two have no references
        ("iou", "lamp desk bed sofa"),
        ("misses", "desk bed lamp sofa"),
        ("score", "bed lamp sofa desk"),
    ]:
        page.select_option("#order", order)
        expect(labels).to_have_text(expected.split())
    for kind, expected in [("misses", "desk"), ("others", "lamp"), ("matches", "bed sofa")]:
        page.select_option("#kind", kind)
        expect(labels).to_have_text(expected.split())
    page.select_option("#kind", "all")
    for field, text, expected in [
        ("#max-cider", "0", "desk"),
        ("#max-iou", "0.75", "bed lamp desk"),
        ("#search", "low", "bed"),
    ]:
        page.fill(field, text)
        expect(labels).to_have_text(expected.split())
        page.fill(field, "")


def test_the_room_comes_back_with_webgl(open_page):
    page = open_page()
    before = find(page, BED)
    page.evaluate(
        """async () => {
            const canvas = document.getElementById("room");
            const context = canvas.getContext("webgl2").getExtension("WEBGL_lose_context");
            const event = (name) => new Promise((done) => canvas.addEventListener(name, done));
            context.loseContext();
            await event("webglcontextlost");
            setTimeout(() => context.restoreContext());
            await event("webglcontextrestored");
        }"""
    )
    np.testing.assert_equal(find(page, BED), before)


def test_text_is_never_markup(open_page, visualizer, sample):
    text = "</script></title><!--<b id='bold'>$scene ${script} &amp; é</b>"
    visualizer.dataset_meta = dict(classes=[text] * 4)
    sample.pred_instances_3d.captions = [text] * 3
    page = open_page(name=text, draw_gt=False)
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
    assert find(page, BED)[1] > 1200
