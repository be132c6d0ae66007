"""The back end for a model behind HTTP: an endpoint, or vLLM servers that the rig starts."""

from collections.abc import Sequence

from parserig.core.records import ModelIdentity
from parserig.core.settings import Settings
from parserig.core.store import Store
from parserig.serving.chat.request import IsWanted, Keep, Request
from parserig.serving.recipe import Serving


class Remote:
    def __init__(self, identity: ModelIdentity, serving: Serving, settings: Settings) -> None:
        self.identity, self.serving, self._settings = identity, serving, settings
        self.retries_unanswered = settings.retry_unanswered

    def answer(
        self, requests: Sequence[Request], keep: Keep, store: Store, is_wanted: IsWanted, answered: Sequence[Request]
    ) -> None:
        # Late, since a run that only rescores needs no HTTP.
        from parserig.serving.chat.job import send_all

        send_all(self.identity.name, self.serving, requests, keep, is_wanted, store, self._settings, answered)
