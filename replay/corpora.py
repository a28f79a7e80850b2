"""RumourEval 2017, RumourEval 2019 and PHEME: their files, their labels and their parts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic_core import from_json

from model.messages import Veracity
from model.threads import UNKNOWN_EVENT, LabelledThread
from replay.files import File, UnreadableError, files_of
from replay.layout import Layout, ThreadFolder

_SEMEVAL = "http://alt.qcri.org/semeval2017/task8/data/uploads/"
_SPLITS = ("train", "dev", "test")

# For each split: the stance of each post, and the veracity of each thread.
Keys = Mapping[str, tuple[Mapping[str, Any], Mapping[str, Any]]]


@dataclass(frozen=True)
class Corpus:
    """A public corpus. The counts check a copy, since checksums differ between mirrors."""

    name: str
    files: Mapping[str, str]  # file name, and its official address
    parts: tuple[str, ...]
    threads: int
    posts: int
    read: Callable[[Path], Iterator[LabelledThread]]


def _unpack(*archives: Path) -> tuple[dict[PurePosixPath, ThreadFolder], dict[str, Any]]:
    def damaged(name: str, cause: str) -> None:
        raise UnreadableError(cause)

    def members(archive: Path) -> Iterator[File]:
        for file in files_of(str(archive), damaged):
            if file.was_named:  # such as a proxy's page, saved in its place
                raise UnreadableError(f"{archive.name} is not an archive.")
            yield file

    layout = Layout(file for archive in archives for file in members(archive))
    return layout.folders, layout.keys


def _read_2017(folder: Path) -> Iterator[LabelledThread]:
    folders, files = _unpack(
        folder / "semeval2017-task8-dataset.tar.bz2", folder / "rumoureval2017-test.tar.bz2"
    )
    keys = {
        split: (
            files[f"rumoureval-subtaskA-{split}.json"],
            files[f"rumoureval-subtaskB-{split}.json"],
        )
        for split in ("train", "dev")
    }
    keys["test"] = (
        from_json((folder / "subtaska.json").read_bytes()),
        from_json((folder / "subtaskb.json").read_bytes()),
    )
    return _with_keys(folders, keys)


def _read_2019(folder: Path) -> Iterator[LabelledThread]:
    folders, files = _unpack(folder / "rumoureval2019.tar.bz2")
    names = {"train": "train-key.json", "dev": "dev-key.json", "test": "final-eval-key.json"}
    keys = {
        split: (files[name]["subtaskaenglish"], files[name]["subtaskbenglish"])
        for split, name in names.items()
    }
    return _with_keys(folders, keys)


def _with_keys(
    folders: Mapping[PurePosixPath, ThreadFolder], keys: Keys
) -> Iterator[LabelledThread]:
    for path, thread in folders.items():
        for split, (stances, veracities) in keys.items():
            if path.name in veracities:
                posts = thread.posts(path.name)
                for post in posts:
                    post.stance = stances.get(post.id)
                yield LabelledThread(
                    id=path.name,
                    event=_event(path),
                    split=split,
                    veracity=veracities[path.name],
                    posts=posts,
                )


def _event(thread: PurePosixPath) -> str:
    folder = thread.parent.name
    if folder.startswith("reddit"):
        return f"reddit-{thread.name}"  # each is a story of its own
    return UNKNOWN_EVENT if folder.startswith("semeval") else folder


def _read_pheme(folder: Path) -> Iterator[LabelledThread]:
    folders, _ = _unpack(folder / "pheme-veracity.tar.xz")
    for path, thread in folders.items():
        yield LabelledThread(
            id=path.name,
            event=path.parent.parent.name.removesuffix("-all-rnr-threads"),
            veracity=_pheme_veracity(thread.annotation) if path.parent.name == "rumours" else None,
            posts=thread.posts(path.name),
        )


def _pheme_veracity(annotation: Mapping[str, Any]) -> Veracity:
    if str(annotation.get("misinformation")) == "1":
        return "false"
    return "true" if str(annotation.get("true")) == "1" else "unverified"


CORPORA = {
    corpus.name: corpus
    for corpus in (
        Corpus(
            name="rumoureval2017",
            files={
                "semeval2017-task8-dataset.tar.bz2": "https://s3-eu-west-1.amazonaws.com"
                "/downloads.gate.ac.uk/pheme/semeval2017-task8-dataset.tar.bz2",
                "rumoureval2017-test.tar.bz2": _SEMEVAL + "rumoureval2017-test.tar.bz2",
                "subtaska.json": _SEMEVAL + "subtaska.json",
                "subtaskb.json": _SEMEVAL + "subtaskb.json",
            },
            parts=_SPLITS,
            threads=325,
            posts=5568,
            read=_read_2017,
        ),
        Corpus(
            name="rumoureval2019",
            files={"rumoureval2019.tar.bz2": "https://ndownloader.figshare.com/files/16188500"},
            parts=_SPLITS,
            threads=446,
            posts=8439,
            read=_read_2019,
        ),
        Corpus(
            name="pheme",
            files={"pheme-veracity.tar.xz": "https://ndownloader.figshare.com/files/11767817"},
            parts=(
                "charliehebdo",
                "ebola-essien",
                "ferguson",
                "germanwings-crash",
                "gurlitt",
                "ottawashooting",
                "prince-toronto",
                "putinmissing",
                "sydneysiege",
            ),
            threads=6425,
            posts=104_582,
            read=_read_pheme,
        ),
    )
}
