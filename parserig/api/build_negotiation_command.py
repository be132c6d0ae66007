"""`parserig build negotiation`: redlines for users who have only plain contracts."""

from collections.abc import Iterable
from pathlib import Path

from parserig.api.arguments import as_list
from parserig.core.errors import DocumentError, InputError, raise_problems
from parserig.core.files import PathLike, write_atomically
from parserig.corpus.redline.builder import find_contracts, shown
from parserig.corpus.redline.negotiator import MOST_ROUNDS, is_negotiated, negotiate
from parserig.corpus.redline.package import Package
from parserig.eval.redline_track.build_results import BuildNegotiationResult


def build_negotiation(
    files: PathLike | Iterable[PathLike], out: PathLike, *, rounds: int = 2, seed: int = 0
) -> BuildNegotiationResult:
    """Writes <stem>-t1.docx and so on. Each draft holds the changes of all rounds so far."""
    if not 2 <= rounds <= MOST_ROUNDS:
        raise InputError(f"give from 2 to {MOST_ROUNDS} rounds")
    sources, folder = find_contracts(map(Path, as_list(files))), Path(out)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; give --out a folder")
    targets = {name: [folder / f"{name}-t{turn + 1}.docx" for turn in range(rounds)] for name in sources}
    taken = [path for paths in targets.values() for path in paths if path.exists() and not is_negotiated(path)]
    raise_problems(
        [f"{path} is not a draft of ours, and would be replaced; give --out another folder" for path in taken]
    )

    result = BuildNegotiationResult(shown(folder), seed)
    for name, source in sources.items():
        try:
            for path, (data, changes) in zip(targets[name], negotiate(Package.open(source), rounds, seed), strict=True):
                write_atomically(path, data)
                result.drafts[shown(path)] = changes
        except DocumentError as error:
            result.failed[shown(source)] = str(error)
    if not result.drafts:
        raise_problems([f"{path}: {error}" for path, error in result.failed.items()])
    return result
