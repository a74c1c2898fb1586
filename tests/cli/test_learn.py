"""`bothways learn` as a student meets it: a real server, and a real browser."""

import http.client
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from bothways.notebooks import FOLDER
from bothways.teaching.course import LESSONS, find

COMMAND = [sys.executable, "-m", "bothways", "learn"]
LAYOUT_FAULTS = Path(__file__).with_name("layout.js").read_text(encoding="utf-8")
TYPESET = """[...document.querySelectorAll('marimo-tex')]
    .every(maths => maths.shadowRoot?.querySelector('.katex, .katex-error'))"""
PHONE, LAPTOP = 390, 1280
# A slider, and a number in a table before and after it is moved to its end.
MOVED = {
    "effect": ("n", "2.20", "0.0228"),
    "nuisance": ("longer", "1.73", "2.18"),
    "intervals": ("gap", "[12.174, 13.853]", "[13.174, 14.853]"),
    "signals": ("strength", "0.00221", "0.00111"),
}
PATIENCE = 90_000  # ms: the first press may have to compile the model


@contextmanager
def serving(folder, *arguments):
    """Yields the process and its address, then presses Ctrl-C and sees that it ends cleanly."""
    environment = os.environ | {f"XDG_{kind}_HOME": str(folder) for kind in ("CONFIG", "STATE")}
    process = psutil.Popen(
        [*COMMAND, *arguments, "--no-browser", "--port", "0"],
        cwd=folder,
        env=environment | {"PYTHONUNBUFFERED": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    try:
        addresses = (re.search(r"http://[\w.:/?=-]+", line) for line in process.stdout)
        address = next(filter(None, addresses))[0]
        while not listening(process):  # marimo's editor prints its address first
            assert process.poll() is None
            time.sleep(0.1)
        yield process, address
        children = process.children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=30)[0]
        assert process.returncode == 0
        left = psutil.wait_procs(children, timeout=10)[1]
        assert [child for child in left if child.status() != psutil.STATUS_ZOMBIE] == []
    finally:
        if process.poll() is None:
            process.kill()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    def installed():
        return {path for path in FOLDER.rglob("*") if "__pycache__" not in path.parts}

    before = installed()
    with serving(tmp_path_factory.mktemp("student"), "4") as started:
        yield started
    assert installed() == before


@pytest.fixture
def tab(browser):
    """A page that must ask nothing of any other host."""
    page, asked = browser.new_page(), []
    page.set_default_timeout(PATIENCE)
    page.on("request", lambda request: asked.append(request.url))
    page.on("websocket", lambda connection: asked.append(connection.url))
    yield page
    page.close()
    hosts = {urlsplit(url).hostname for url in asked if not url.startswith(("data:", "blob:"))}
    assert hosts in ({"127.0.0.1"}, {"localhost"})


def status(address, path="/", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", urlsplit(address).port, timeout=30)
    connection.request("GET", path, headers=headers)
    return connection.getresponse().status


def listening(process):
    sockets = process.net_connections()
    return {own.laddr.ip for own in sockets if own.status == psutil.CONN_LISTEN}


def faults_at(tab, width):
    tab.set_viewport_size({"width": width, "height": 800})
    # marimo builds its widgets and formulas anew when the window crosses a certain width.
    tab.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    tab.locator("[data-control]:visible").last.wait_for()
    tab.wait_for_function(TYPESET)
    tab.evaluate("document.querySelectorAll('details').forEach(own => own.open = true)")
    return tab.evaluate(LAYOUT_FAULTS)


@pytest.mark.parametrize("wanted", ["4", "04", "prior", " Prior "])
def test_a_lesson_is_a_number_or_a_name(wanted):
    assert find(wanted).title == "Adding a prior"


def test_refusals_are_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        for arguments, cause in [
            (["99"], "no lesson '99'"),
            (["--edit"], "needs a lesson"),
            (["--port", port], f"cannot listen on port {port}"),
            (["1", "--edit", "--port", port], f"cannot listen on port {port}"),
        ]:
            done = subprocess.run([*COMMAND, *arguments], cwd=tmp_path, capture_output=True)
            assert done.returncode == 2
            assert len(done.stderr.splitlines()) == 1
            assert cause in done.stderr.decode()
    assert not list(tmp_path.iterdir())


def test_it_serves_this_computer_alone(server):
    process, address = server
    assert address.endswith("/prior/")
    assert status(address) == status(address, "/prior/") == 200
    assert listening(process) == {"127.0.0.1"}
    assert status(address, Host="elsewhere.invalid") == 403
    assert status(address, Origin="http://elsewhere.invalid") == 403


def test_a_slider_changes_a_number_and_the_button_gives_a_verdict(server, tab):
    tab.goto(server[1])
    tab.get_by_role("cell", name="0.600 ± 0.655").wait_for()
    tab.get_by_role("button", name="Sample with PyMC").click()
    tab.get_by_text("PyMC is working").wait_for()
    assert tab.locator(".lesson-note", has_text="Verdict").inner_text().startswith("Verdict: agree")
    tab.locator("[data-control=width]").get_by_role("slider").press("End")
    tab.get_by_role("cell", name="1.042 ± 0.863").wait_for()  # 1.05·w and √(0.75·w), at s = 10
    tab.get_by_text("Stale.").wait_for()


def test_every_lesson_is_linked_and_typeset_with_no_error_at_any_width(server, tab):
    tab.goto(server[1].removesuffix("prior/"))
    for lesson in LESSONS:
        tab.get_by_role("link", name=lesson.title).first.click()
        tab.get_by_role("heading", name=f"{lesson.number}. {lesson.title}").wait_for()
        tab.get_by_text("Nothing has been run yet").last.wait_for()
        tab.get_by_role("link", name="Contents").nth(1).wait_for()
        tab.wait_for_function(TYPESET)
        assert tab.locator(".katex").count() > 10
        assert tab.locator(".katex-error, .katex [style*='#cc0000']").count() == 0
        tab.evaluate("document.querySelectorAll('details').forEach(own => own.open = true)")
        assert not re.search(r"\$|\\[a-z]{2}|///|\|\||\*\*[A-Z]", tab.inner_text("#App"))
        broken = re.compile(r"internal error|Traceback|ancestor\b", re.I)
        assert tab.get_by_text(broken).count() == 0
        assert tab.locator(".lesson-picture").first.evaluate("image => image.naturalWidth") > 300
        assert faults_at(tab, PHONE) == faults_at(tab, LAPTOP) == [], lesson.name
        # All the pages are threads of one process, and each must show its own model.
        shown = re.findall(r"^def (\w+)\(", "\n".join(tab.locator("pre").all_inner_texts()), re.M)
        code = (FOLDER / lesson.file).read_text("utf-8")
        assert set(re.findall(r"@app.function\ndef (\w+)", code)) <= set(shown)
        if lesson.name in MOVED:
            control, before, after = MOVED[lesson.name]
            tab.get_by_role("cell", name=before).first.wait_for()
            tab.locator(f"[data-control={control}]").get_by_role("slider").press("End")
            tab.get_by_role("cell", name=after).first.wait_for()


def test_a_lesson_and_its_result_fit_a_phone_and_a_laptop(server, tab):
    def boxes(selector):
        return [own.bounding_box() for own in tab.locator(selector).all()]

    tab.goto(server[1].replace("prior", "unknowns"))
    button = tab.get_by_role("button", name="Sample with PyMC")
    button.click()
    tab.get_by_text("This run took").wait_for()
    for width, rows_of_panels in (PHONE, 3), (LAPTOP, 1):
        assert faults_at(tab, width) == []
        assert len({round(box["y"]) for box in boxes(".lesson-picture")[:3]}) == rows_of_panels
        slider = boxes("[data-control=width]:visible")[0]
        assert abs(button.bounding_box()["y"] - slider["y"]) < 2 * slider["height"]
        matrices = tab.locator(".markdown > marimo-tex").first
        scrolled = matrices.evaluate("own => (own.scrollLeft = 50, own.scrollLeft)")
        assert scrolled == (50 if width == PHONE else 0)


@pytest.mark.parametrize(
    ("spoilt", "fault"),
    [
        ("td, td * {white-space: normal !important; word-spacing: 30em}", "wrapped"),
        ("table {min-width: 900px}", "cut"),
        ("marimo-tex {overflow: visible !important}", "scrolls sideways"),
        (".lesson-panels {flex-direction: row !important}", "shrunk"),
    ],
)
def test_a_spoilt_layout_is_noticed(server, tab, spoilt, fault):
    tab.goto(server[1])
    tab.get_by_role("link", name="Contents").nth(1).wait_for()
    tab.add_style_tag(content=spoilt)
    assert any(own.startswith(fault) for own in faults_at(tab, PHONE))


def test_a_student_uploads_a_file_types_a_formula_and_gets_a_report(server, tab, tmp_path):
    file = tmp_path / "lab.csv"
    file.write_text("t,y,dy\n0,1.1,0.5\n1,2.9,0.5\n2,4.9,0.5\n3,7.1,0.5\n")
    tab.goto(server[1].replace("prior", "data"))
    tab.locator("input[type=file]").set_input_files(file)
    tab.get_by_role("cell", name="2.000 ± 0.224").first.wait_for()
    formula = tab.locator("[data-control=formula] input")
    formula.fill("start + speed*t")
    formula.press("Enter")
    tab.get_by_role("cell", name="speed").wait_for()
    tab.get_by_role("button", name="Sample with PyMC").click()
    with tab.expect_download() as download:
        tab.get_by_text("Download the report").click()
    assert "start + speed*t" in download.value.path().read_text(encoding="utf-8")
    tab.get_by_text("Derived quantities, calibration").locator("visible=true").click()
    derived = tab.locator("[data-control=derive] input")
    derived.fill("pace=1/speed")
    derived.press("Enter")
    tab.get_by_role("cell", name="pace").wait_for()
    tab.get_by_text("Stale.").wait_for()
    assert tab.get_by_text("Download the").count() == 0


def test_what_a_student_typed_outlives_other_changes(server, tab, tmp_path):
    def enter(box, text):
        box.fill(text)
        box.press("Enter")

    tab.goto(server[1].replace("prior", "data"))
    formula, priors = tab.locator("[data-control=formula] input"), tab.get_by_label("priors, such")
    enter(priors, "k=Normal(0.4,0.3)")
    enter(formula, "A*exp(-k*x)+floor")
    tab.get_by_role("cell", name="floor").wait_for()
    tab.locator("[data-control=errors] select").select_option("unknown")
    tab.get_by_text("Goodness of fit: no test").wait_for()
    file = tmp_path / "corrected.csv"
    file.write_text("t,y,dy\n0,4.02,1\n1,2.79,1\n2,2.15,1\n3,1.63,1\n5,1.27,1\n8,1.03,1\n")
    tab.locator("input[type=file]").set_input_files(file)
    tab.get_by_text("(3 degrees of freedom)").wait_for()
    tab.get_by_role("button", name="Sample with PyMC").click()
    tab.get_by_text("k ~ Normal(0.4, 0.3)").first.wait_for()
    assert formula.input_value() == "A*exp(-k*x)+floor"
    assert priors.input_value() == "k=Normal(0.4,0.3)"


def test_edit_runs_a_copy_behind_a_token(tab, tmp_path):
    with serving(tmp_path, "line", "--edit") as (process, address):
        assert "access_token=" in address
        tab.goto(address)
        tab.get_by_role("cell", name="1.852", exact=True).wait_for()
        tab.locator(".markdown pre", has_text='slope = pm.Flat("slope")').wait_for()
        assert listening(process) == {"127.0.0.1"}
        assert status(address, "/api/status") == 401
    assert "page.opening" in (tmp_path / "lesson_01_line.py").read_text(encoding="utf-8")


def test_edit_never_overwrites(tmp_path, monkeypatch):
    from bothways.notebooks import _server

    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.setattr(_server.runpy, "run_module", lambda *_, **__: None)
    monkeypatch.chdir(tmp_path)
    copy = tmp_path / "lesson_02_likelihood.py"
    copy.write_text("# my work")
    _server.edit(find("2"), 0, browser=False)
    assert copy.read_text() == "# my work"
    assert str(copy) in sys.argv
    monkeypatch.chdir(FOLDER)
    with pytest.raises(ValueError, match="holds the lessons themselves"):
        _server.edit(find("2"), 0, browser=False)
