"""The notes nearest to some sentences, by words and, where the embedding model is on this machine, by meaning."""

from itertools import chain

from mdmem import disk, text
from mdmem.errors import ModelError
from mdmem.formats.notes import Note
from mdmem.index import bm25, embeddings
from mdmem.index.records import digest_of
from mdmem.store import stamps
from mdmem.store.workspace import Workspace

_WORDS_WEIGHT = 0.5  # beside 1 for meaning


def to_each(workspace: Workspace, sentences: list[str], notes: list[Note]) -> list[Note]:
    """Returns all the notes: the nearest to each sentence, then the second nearest, and so on; then the newest."""
    newest = stamps.newest_first(workspace, notes)
    if not sentences or len(notes) < 2:
        return newest
    texts = [" ".join([note.text[:1000], *note.cues, *note.tags, *note.entities]) for note in newest]
    by_words = bm25.scores_for_each(list(map(text.terms, texts)), [text.terms(sentence) for sentence in sentences])
    by_meaning = _by_meaning(workspace, sentences, texts) or [[0.0] * len(texts)] * len(sentences)
    places = []
    for words, meaning in zip(by_words, by_meaning, strict=True):
        best = max(words) or 1
        scores = [_WORDS_WEIGHT * word / best + similarity for word, similarity in zip(words, meaning, strict=True)]
        order = sorted((at for at, score in enumerate(scores) if score > 0), key=lambda at: -scores[at])
        places += [(place, -scores[at], at) for place, at in enumerate(order)]
    return [newest[at] for at in dict.fromkeys(chain((at for *_, at in sorted(places)), range(len(newest))))]


def _by_meaning(workspace: Workspace, sentences: list[str], texts: list[str]) -> list[list[float]]:
    """Returns each text's similarity to each sentence, as 0 for the mean and 1 for the best; empty without a model."""
    if not embeddings.are_ready(workspace.config):
        return []
    import numpy as np

    from mdmem.index.embedder import embedder

    folder, file, keys = (
        embeddings.model_folder(workspace.config),
        workspace.nearest.cache / "nearest",
        list(map(digest_of, texts)),
    )
    try:
        model = embedder(folder)
    except ModelError as error:
        workspace.warn(f"Notes are compared by their words alone. {error}")
        return []
    known: dict[int, bytes] = disk.load_cache(file, folder.name) or {}
    if new := {key: words for key, words in zip(keys, texts, strict=True) if key not in known}:
        known |= zip(new, map(bytes, model.embed(list(new.values())).astype(np.float16)), strict=True)
        disk.save_cache(file, folder.name, {key: known[key] for key in keys})
    matrix = np.frombuffer(b"".join(known[key] for key in keys), np.float16).reshape(len(keys), -1)
    similarities = model.embed(sentences) @ matrix.astype(np.float32).T
    centred = similarities - similarities.mean(axis=1, keepdims=True)
    return list((centred / np.maximum(centred.max(axis=1, keepdims=True), 1e-9)).tolist())
