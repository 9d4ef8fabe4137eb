"""Models of the pull requests and git objects that GitHub's API returns."""

from pydantic import AwareDatetime, BaseModel


class GitObject(BaseModel, frozen=True):
    sha: str


class Reference(BaseModel, frozen=True):
    object: GitObject


class Signature(BaseModel, frozen=True):
    date: str = ""


class Commit(GitObject, frozen=True):
    tree: GitObject
    message: str = ""
    author: Signature = Signature()
    committer: Signature = Signature()


class TreeEntry(GitObject, frozen=True):
    path: str
    mode: str

    @property
    def is_folder(self) -> bool:
        return self.mode == "040000"

    @property
    def is_file(self) -> bool:
        """False for a link or a submodule."""
        return self.mode in ("100644", "100755")


class Tree(GitObject, frozen=True):
    tree: tuple[TreeEntry, ...] = ()
    truncated: bool = False


class Blob(BaseModel, frozen=True):
    content: str  # in base64


class Head(BaseModel, frozen=True):
    ref: str


class Pull(BaseModel, frozen=True):
    number: int
    head: Head
    merged_at: AwareDatetime | None = None
