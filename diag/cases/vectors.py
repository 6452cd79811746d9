"""Sentence embeddings of resolved cases, with the `semantic` extra. A diagnosis only ever loads the model from disk."""

import os
import shutil
import tempfile
from typing import Any

from diag.cases.similar import MODEL_FOLDER
from diag.cases.store import CaseStore, failure_in
from diag.errors import InputError, describe

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_NAME_FILE = "diag-model-name"


def _load(source: str, **settings: Any) -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise InputError("sentence-transformers is not installed; install diag's 'semantic' extra") from None
    return SentenceTransformer(source, device="cpu", **settings)


def fetch_model(store: CaseStore, name: str) -> int:
    """Saves a model from the hub, or from a folder, into the state folder. Returns how many cases it then embedded."""
    try:
        model = _load(name)
    except (OSError, ValueError) as error:
        raise InputError(f"{name}: {describe(error).splitlines()[0]}; check the model's name and the network") from None
    folder = os.path.join(store.folder, MODEL_FOLDER)
    with tempfile.TemporaryDirectory(dir=store.folder) as scratch:
        model.save(draft := os.path.join(scratch, MODEL_FOLDER))
        with open(os.path.join(draft, _NAME_FILE), "w", encoding="utf-8") as file:
            file.write(name)
        shutil.rmtree(folder, ignore_errors=True)
        os.rename(draft, folder)
    return len(_vectors(store, model, name, keep=True))


def nearest(store: CaseStore, text: str, count: int, keep: bool) -> list[int]:
    import numpy

    folder = os.path.join(store.folder, MODEL_FOLDER)
    model = _load(folder, local_files_only=True)
    with open(os.path.join(folder, _NAME_FILE), encoding="utf-8") as file:
        vectors = _vectors(store, model, file.read(), keep)
    matrix = numpy.frombuffer(b"".join(vectors.values()), "<f4").reshape(len(vectors), -1)
    scores, numbers = matrix @ model.encode(text, normalize_embeddings=True), list(vectors)
    return [numbers[index] for index in numpy.argsort(-scores)[:count]]


def _vectors(store: CaseStore, model: Any, name: str, keep: bool) -> dict[int, bytes]:
    rows = store.rows(
        "SELECT cases.*, vector FROM cases LEFT JOIN vectors ON vectors.number = cases.number AND model = ? "
        "WHERE status = 'resolved' AND NOT thin",
        name,
    )
    new = [row for row in rows if row["vector"] is None]
    texts = ["\n".join(store.fingerprinter.templates(failure_in(row).lines)) for row in new]
    for row, vector in zip(new, model.encode(texts, normalize_embeddings=True) if new else (), strict=True):
        row["vector"] = vector.astype("<f4").tobytes()
    if keep and new:
        with store.writing():
            values = [(row["number"], name, row["vector"]) for row in new]
            store.connection.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", values)
    return {row["number"]: row["vector"] for row in rows}
