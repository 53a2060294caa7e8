import pytest
from models.strict_servers import STRICT, key_of

from moot.models.catalog import PROVIDERS


@pytest.fixture
def provider(servers, monkeypatch):
    """Starts a provider's strict server, and sets its variables as a user would.

    A `script` takes the place of the strict one.
    """

    def start(prefix, script=None):
        route, base, strict = STRICT[prefix]
        server = servers(route=route)
        server.script = script or strict
        monkeypatch.setenv(PROVIDERS[prefix].url_variable, server.origin + base)
        monkeypatch.setenv(PROVIDERS[prefix].key_variables[0], key_of(prefix))
        return server

    return start


@pytest.fixture
def own_providers():
    """Forgets the providers that a test registers."""
    before = set(PROVIDERS)
    yield
    for prefix in PROVIDERS.keys() - before:
        del PROVIDERS[prefix]
