import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from polypc_mmdet3d.datasets.cloud import Cloud
from polypc_mmdet3d.datasets.generated.rooms import SURFACES, make_room
from polypc_mmdet3d.structures import FoundBoxes, PointLabels
from polypc_mmdet3d.visualization.page import write_page
from polypc_mmdet3d.visualization.picture import draw_picture
from polypc_mmdet3d.visualization.scene import Scene

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
NAME = '</script><img src=x onerror="window.ran=1"><!-- $\\frac$ &amp;'


@pytest.mark.skipif(not BROWSER, reason="install Chromium to run this")
def test_a_person_can_turn_the_scan_and_switch_what_it_shows(tmp_path):
    room = make_room(np.random.default_rng(0))
    answers = {"seg": PointLabels(room.point_labels), "det": FoundBoxes(room.boxes, room.boxes[:, 5], room.box_labels)}
    classes = dict.fromkeys(answers, (*SURFACES[:4], NAME, *SURFACES[5:]))
    scene = Scene.of(NAME, Cloud(room.points, room.point_labels), answers, classes)
    write_page(scene, tmp_path / "page.html")
    draw_picture(scene, tmp_path / "picture.png")
    faults, requests, views = [], [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER, args=["--disable-gpu", "--disable-quic"]).new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "page.html").as_uri())

        def look():
            page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
            views.append(page.evaluate("document.querySelector('canvas').toDataURL()"))

        look()
        assert page.title() == page.locator("h1").text_content() == NAME
        page.get_by_label(NAME).uncheck()
        look()
        for button in ("Colour", "Boxes: det"):
            page.get_by_role("button", name=button).click()
            look()
        page.mouse.move(700, 300)
        page.mouse.down()
        page.mouse.move(800, 340, steps=3)
        page.mouse.up()
        look()
        assert len(set(views)) == 5
        page.mouse.dblclick(700, 300)
        look()
        assert views[-1] == views[3]
        assert not page.evaluate("window.ran") and not page.locator("img").count()
    assert not faults and len(requests) == 1
