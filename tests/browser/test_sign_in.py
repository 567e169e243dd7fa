"""A team's server behind its OpenID Connect provider."""

import pytest
from playwright.sync_api import expect

from benchmarks.browsing import dashboard
from ctxreplay.store import Store
from tests.server.provider import provider
from tests.support.server import choose, headline, settle
from tests.support.sessions import chat, exchanges

DELETE = "/api/v1/memory/delete"


@pytest.fixture(scope="module")
def environment():
    with provider() as running:
        yield running


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    made = Store(tmp_path_factory.mktemp("team") / "store.duckdb")
    made.add([chat(*exchanges(n), id=f"ticket-{n}") for n in (2, 3)])
    return made


@pytest.fixture(scope="module")
def address(store, environment):
    with dashboard(store.database.path.parent, **environment) as running:
        yield running


@pytest.fixture
def visit(browser):
    """Opens a link in a browser of its own, and signs in."""
    contexts = []

    def as_user(user, link):
        contexts.append(context := browser.new_context())
        (page := context.new_page()).goto(link)
        page.get_by_role("button", name=user, exact=True).first.click()
        return page

    yield as_user
    for context in contexts:
        context.close()


def test_a_viewer_reaches_a_shared_link_and_cannot_export_or_delete(visit, address, store):
    viewer = visit("viewer", link := f"{address}/?session=ticket-3&turn=2")
    expect(viewer.get_by_text("vik@team.example (viewer)")).to_be_visible()
    expect(viewer.get_by_role("button", name="Download as a request").last).to_be_disabled()
    expect(viewer).to_have_url(link)
    fonts = "document.fonts.ready.then(fonts => [...fonts].map(font => font.status))"
    assert set(viewer.evaluate(fonts)) - {"unloaded"} == {"loaded"}
    assert ("view", "ticket-3", "dashboard", "", "vik@team.example") in [
        entry[1:] for entry in store.audit.entries()
    ]
    viewer.goto(f"{address}/policy?session=ticket-3&policy=priority")
    expect(viewer.get_by_role("button", name="Save").last).to_be_disabled()
    with viewer.expect_download() as policy:
        viewer.get_by_role("button", name="Download as TOML").click()
    assert "priority" in policy.value.path().read_text()
    viewer.goto(f"{address}/data")
    expect(viewer.get_by_text("Only an administrator may export, delete")).to_be_visible()
    assert viewer.request.post(address + DELETE, data={"session_id": "ticket-3"}).status == 403

    admin = visit("admin", f"{address}/data")
    choose(admin, "Session", "ticket-3")
    with admin.expect_download() as export:
        admin.get_by_role("button", name="Export 1 session").click()
    assert [page.request.get(export.value.url).status for page in (admin, viewer)] == [200, 403]

    viewer.goto(link)
    expect(headline(viewer)).to_be_visible()
    admin.get_by_role("button", name="Delete…").click()
    admin.get_by_role("button", name="Delete 1 session").click()
    expect(admin.locator(".row", has_text="Deleted")).to_contain_text("Ada@Team.example")
    expect(viewer.get_by_text("It may have been deleted.")).to_be_visible()


def test_an_unlisted_user_is_refused(visit, address):
    page = visit("stranger", f"{address}/?session=ticket-2")
    expect(page.get_by_role("alert")).to_contain_text("is not on this server's list")
    assert page.request.get(f"{address}/api/v1/sessions/count").status == 401
    assert page.request.post(address + DELETE, data={"session_id": "ticket-2"}).status == 401


def test_an_expired_sign_in_loses_its_socket_and_the_routes(visit, tmp_path, environment):
    with dashboard(tmp_path, **environment, CTXREPLAY_SIGN_IN_HOURS=str(15 / 3600)) as address:
        page = visit("admin", f"{address}/data")
        with page.expect_websocket() as opened:
            page.wait_for_url("**/data")
        settle(page)
        cookies = "; ".join(f"{one['name']}={one['value']}" for one in page.context.cookies())
        count = f"{address}/api/v1/sessions/count"
        assert page.request.get(count, headers={"cookie": cookies}).status == 200
        opened.value.wait_for_event("close")
        assert page.request.get(count, headers={"cookie": cookies}).status == 401
        page.reload()
        expect(page.get_by_role("heading", name="Who are you?")).to_be_visible()
