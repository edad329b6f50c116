"""List prices from genai-prices, which is loaded only to look a name up. A decision reads them from a stored rate card."""

from bisect import bisect_right
from datetime import UTC, date, datetime, time

from msgspec import Struct

from ae_kernel.evidence.records import ModelPrices


class Listing(Struct, frozen=True):
    """A model's prices in each period: from one day of change to the next, and from one time of day to the next."""

    name: str
    """The provider and model that a name is taken for. Matching is loose, so users are shown it."""
    days: list[date]
    times: list[time]
    prices: list[ModelPrices | None]
    early: list[bool]
    """Whether the list starts the model's tier only after that period."""

    @property
    def has_changed(self) -> bool:
        """Whether its prices may depend on the time."""
        return len(self.prices) > 1

    def period_of(self, when: datetime | None) -> int:
        """Of that time, or of now."""
        when = (when or datetime.now(UTC)).astimezone(UTC)
        return bisect_right(self.days, when.date()) * (len(self.times) + 1) + bisect_right(self.times, when.time())

    def prices_at(self, when: datetime | None) -> ModelPrices | None:
        """At that time, or now."""
        return self.prices[self.period_of(when)]

    def is_early(self, when: datetime) -> bool:
        """Whether the list has the model's tier only from a later time on."""
        return self.early[self.period_of(when)]


class Known(Struct):
    """What has been looked up, by model and host, and the list's name with its version."""

    listings: dict[tuple[str, str], Listing | None] = {}
    name: str = ""


KNOWN = Known()


def listing_of(model: str, host: str = "") -> Listing | None:
    """A name that ends in a service tier, such as `gpt-5:priority`, has that tier's prices or none."""
    if (model, host) not in KNOWN.listings:
        from agent_economics.traces.listings import look_up

        KNOWN.listings[model, host] = look_up(model, host)
    return KNOWN.listings[model, host]


def matched_model(model: str, host: str = "") -> str | None:
    """The name of its listing, if it has one."""
    listing = listing_of(model, host)
    return listing.name if listing else None


def list_name() -> str:
    """Such as `genai-prices 0.1.2`."""
    if not KNOWN.name:
        from genai_prices.data_snapshot import get_snapshot

        from agent_economics.traces.listings import NAME

        get_snapshot()  # so that workers which are forked from now on have the whole list
        KNOWN.name = NAME
    return KNOWN.name
