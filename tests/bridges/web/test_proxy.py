"""A round of the console behind nginx, with HTTPS."""

import socket
import subprocess

import pytest
from playwright.sync_api import expect

from tests.bridges.web.console import dialog_button, go
from tests.history.helpers import come
from tests.support import ANN, STRANGER, program, wait_for

NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .;
    fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate crt.pem;
        ssl_certificate_key key.pem;
        client_max_body_size 40m;
        location / {{
            proxy_pass {console};
            proxy_set_header Host $http_host;
        }}
    }}
}}"""


@pytest.fixture
def proxy(office, tmp_path):
    """The port of an nginx in front of the console."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out crt.pem"
    subprocess.run([program("openssl"), *request.split()], cwd=tmp_path, check=True)
    (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, console=office.console.origin))
    command = [program("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as nginx:
        try:
            wait_for((tmp_path / "nginx.pid").exists)
            yield port
        finally:
            nginx.terminate()


def test_behind_an_https_proxy(office, browser, proxy):
    with browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()
        come(office, STRANGER)
        come(office, STRANGER, x=301)
        office.control.rename("Ann", "Łucja")
        page.goto(f"https://localhost:{proxy}/#token={office.console.token}")
        expect(page.locator(".visit canvas")).to_have_count(2)
        go(page, "Recent visitors")
        page.get_by_role("region", name="Returning").get_by_role("button", name="This is…").click()
        page.get_by_label("Name").fill("Dan")
        dialog_button(page, "Enrol").click()
        expect(page.get_by_role("dialog")).not_to_be_attached()
        go(page, "History")
        expect(page.locator(".history .visit strong")).to_have_text(["Dan", "Dan"])
        go(page, "People")
        page.get_by_role("searchbox").fill("lucja")
        expect(page.locator(".person")).to_have_count(1)
        page.locator(".person").click()
        page.locator("input[type=file]").set_input_files(office.photo(ANN, 6))
        expect(page.get_by_text("6 photos")).to_be_visible()
        page.get_by_role("button", name="Edit").click()
        page.get_by_label("Groups").fill("staff")
        dialog_button(page, "Save").click()
        expect(page.locator(".badges")).to_have_text("staff")
        assert [cookie["secure"] for cookie in context.cookies()] == [True]
        go(page, "History")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download CSV").click()
        assert download.value.path().read_text().count("Dan") == 2
        page.get_by_role("button", name="Sign out").click()
        wait_for(lambda: not context.cookies())
