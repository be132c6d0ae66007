"""Stored pages whose key differs from today's only in what had no part in reading them."""

from msgspec.structs import replace

from parserig.core.records import PageRecord, ParserIdentity
from parserig.core.settings import Settings
from parserig.core.store import ParseFolder, Store
from parserig.serving.recipe import Recipe, ServedRecipe


def with_commits(identity: ParserIdentity, store: Store) -> ParserIdentity:
    """Each revision as the commit that the store pins for it."""
    settings = identity.settings
    if "packages" in settings and isinstance(weights := settings.get("weights"), dict):
        settings = settings | {
            "weights": {name: store.pinned_commit(name, each) or each for name, each in weights.items()}
        }
    revision = store.pinned_commit(identity.model, identity.revision) or identity.revision
    return replace(identity, revision=revision, settings=settings)


def _without(identity: ParserIdentity, *names: str) -> ParserIdentity:
    return replace(identity, settings={name: value for name, value in identity.settings.items() if name not in names})


class FormerPages:
    """A recipe's pins move with releases. That must not have an endpoint, or the same weights, read a page again."""

    def __init__(self, recipe: Recipe, store: Store, settings: Settings) -> None:
        ours = recipe.identity()
        serving = recipe.serving if isinstance(recipe, ServedRecipe) else None
        self._store, self._url = store, serving and serving.url
        self._identities = []
        for theirs in store.parsers():
            if theirs.name != ours.name or theirs == ours:
                continue
            old, new = with_commits(theirs, store), with_commits(ours, store)
            if serving and serving.url:
                # An endpoint has its own weights, vLLM and flags. Only the user can say that those have changed.
                is_unchanged = theirs.revision == "main" and not settings.for_endpoint(serving.url).revision
                if is_unchanged or theirs.revision == ours.revision:
                    old, new = (
                        _without(replace(old, revision=new.revision), "vllm", "flags"),
                        _without(new, "vllm", "flags"),
                    )
            if old == new:
                self._identities.append(theirs)
        self._folders: dict[int, list[ParseFolder]] = {}

    def get(self, sha256: str, page: int, repeat: int) -> PageRecord | None:
        if repeat not in self._folders:
            self._folders[repeat] = [self._store.parses(identity, repeat) for identity in self._identities]
        for folder in self._folders[repeat]:
            record = folder.get(sha256, page)
            if record and not (self._url and record.origin.server and record.origin.server.is_ours):
                return record
        return None
