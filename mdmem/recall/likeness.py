"""How alike in meaning a few texts are, embedded on the spot."""

from mdmem.errors import ModelError
from mdmem.index import embeddings
from mdmem.store.workspace import Workspace


def likeness_to(workspace: Workspace, words: str, texts: list[str]) -> list[float]:
    """Returns each text's similarity to `words`; or nothing, if the embedding model is missing or cannot read them."""
    config = workspace.config
    if not embeddings.are_ready(config) or not embeddings.can_read(config, words):
        return []
    from mdmem.index.embedder import embedder

    try:
        vectors = embedder(embeddings.model_folder(config)).embed([words, *texts])
    except ModelError as error:
        workspace.warn(f"Texts are compared by their words alone. {error}")
        return []
    return list((vectors[1:] @ vectors[0]).tolist())
