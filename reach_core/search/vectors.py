"""The vectors of tools' texts, kept on disk so that each is computed once."""

import asyncio
import contextlib
from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from platformdirs import user_cache_path

from reach_contracts.names import new_id
from reach_contracts.payloads import fingerprint
from reach_core.search.embedders import BATCH, Embedder
from reach_core.search.keywords import Floats

_SPARE = 10_000  # vectors kept for other catalogs than the one in hand


async def vectors_of(texts: Sequence[str], embedder: Embedder) -> Floats:
    file = user_cache_path("agent-reach") / "vectors" / f"{fingerprint(embedder.version)}.npz"
    known = await asyncio.to_thread(_load, file)
    keys = await asyncio.to_thread(list, map(fingerprint, texts))
    missing = [*{k: text for k, text in zip(keys, texts, strict=True) if k not in known}.items()]
    fresh: dict[str, Floats] = {}
    try:
        for start in range(0, len(missing), BATCH):
            batch = dict(missing[start : start + BATCH])
            fresh.update(zip(batch, await embedder.embed([*batch.values()]), strict=True))
    finally:
        if fresh:  # even if it was cut short, so that the next try gets further
            await asyncio.to_thread(_save, file, known | fresh, set(keys))
    known |= fresh
    return await asyncio.to_thread(np.stack, [known[key] for key in keys])


def _load(file: Path) -> dict[str, Floats]:
    try:
        with np.load(file) as stored:
            return dict(zip(stored["keys"].tolist(), stored["vectors"], strict=True))
    except (OSError, ValueError, EOFError, BadZipFile):
        return {}


def _save(file: Path, vectors: dict[str, Floats], in_use: set[str]) -> None:
    keys = sorted(vectors, key=in_use.__contains__)[-len(in_use) - _SPARE :]
    draft = file.with_stem(new_id())
    with contextlib.suppress(OSError):  # a read-only home costs only time
        file.parent.mkdir(parents=True, exist_ok=True)
        np.savez(draft, keys=keys, vectors=np.stack([vectors[key] for key in keys]))
        draft.replace(file)
