"""A job's models, with their prices and its spending cap."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from math import inf

from moot.common.errors import unknown
from moot.journal import Journal
from moot.journal.budget import Amount, Budget, no_price
from moot.models import Model
from moot.models.prices import FREE, GivenPrice, ListPrice, Price, Prices
from moot.models.providers import Providers
from moot.study.settings import EVERY_MODEL, Settings
from moot.teams import Team

SHORT_PROMPT = 300


class Supply:
    """Making this checks every name, key and price, and calls nothing."""

    def __init__(self, teams: Collection[Team], settings: Settings) -> None:
        named = [*(model for team in teams for model in team.all_models), settings.judge]
        names = list(dict.fromkeys(filter(None, named)))
        self._settings = settings
        self.providers = Providers(
            names, settings.base_urls, rpm=settings.rpm, tpm=settings.tpm, ray=settings.ray
        )
        self.prices = self._find_prices(names)
        reply = max(team.max_tokens for team in teams)
        dearest = max(self.prices.most(name, SHORT_PROMPT, reply) or 0 for name in names)
        self._room = Amount(SHORT_PROMPT + reply, dearest)
        if settings.max_cost is not None and (unpriced := self.prices.unknown(names)):
            raise no_price(unpriced[0])

    def at_once(self, width: int) -> int:
        """How many questions to work on together, if this many agents speak at once on each."""
        concurrency = self._settings.concurrency
        if slots := self.providers.slots:
            return max(1, min(slots, concurrency) // width)
        return concurrency

    @asynccontextmanager
    async def connect(self, journal: Journal) -> AsyncIterator[tuple[Model, Budget]]:
        settings = self._settings
        caps = (settings.budget_tokens, settings.max_cost)
        cap = Amount(*(inf if limit is None else limit for limit in caps))
        budget = Budget(journal.ledger, self.prices, cap, self._room)
        async with self.providers.connect(settings.concurrency, budget.guard) as model:
            yield model, budget

    def _find_prices(self, names: list[str]) -> Prices:
        known: dict[str, Price] = {m: GivenPrice.parse(p) for m, p in self._settings.prices.items()}
        for model in known:
            if "/" not in model and model != EVERY_MODEL:
                raise unknown("model in --price", model, names)
        for name in set(names) - known.keys():
            source = self.providers.price_source(name)
            if name.startswith("local/"):
                known[name] = FREE
            elif price := known.get(EVERY_MODEL) or (source and ListPrice.find(*source)):
                known[name] = price
        return Prices(known)
