"""Reads the default branch and commits a repair on top of it, through the API and with no checkout."""

from base64 import b64decode
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from skillvigil.github.api import GitHubApi, GitHubError
from skillvigil.github.git_models import TreeEntry
from skillvigil.github.repair_guard import CommittedFile, RefusedPatch


class BaseBranch:
    """The branch as it is now. A run's own commit is not built on, since a job that ran skills names it."""

    def __init__(self, api: GitHubApi, name: str) -> None:
        if not (head := api.branch_head(name)):
            raise GitHubError(f"the branch {name} cannot be read. The token needs `contents: write`.")
        self.name = name
        self.head = api.commit(head)
        self._api = api
        self._folders: dict[str, Mapping[str, TreeEntry]] = {}

    def entries(self, folder: str) -> Mapping[str, TreeEntry]:
        if folder not in self._folders:
            self._folders[folder] = self._list(PurePosixPath(folder))
        return self._folders[folder]

    def text(self, entry: TreeEntry) -> str:
        return b64decode(self._api.blob(entry.sha).content).decode(errors="replace")

    def push(self, branch: str, message: str, files: Sequence[CommittedFile]) -> None:
        """Replaces what an earlier attempt left on `branch`, but never a person's commit."""
        api = self._api
        if left := api.branch_head(branch):
            last = api.commit(left)
            is_amended = last.author.date != last.committer.date
            if last.message.strip() != message or is_amended:
                raise RefusedPatch(f"the branch {branch} has a commit that skillvigil did not make")
        entries = [
            {"path": file.path, "type": "blob", "mode": "100755" if file.executable else "100644"}
            | ({"sha": None} if file.text is None else {"content": file.text})
            for file in files
        ]
        tree = api.create_tree(self.head.tree.sha, entries)
        if tree == self.head.tree.sha:
            raise RefusedPatch("it changes nothing")
        commit = api.create_commit(message, tree, self.head.sha)
        (api.move_branch if left else api.create_branch)(branch, commit)

    def _list(self, folder: PurePosixPath) -> Mapping[str, TreeEntry]:
        """One folder at a time, because GitHub cuts off the listing of a whole large repository."""
        sha = self.head.tree.sha
        if folder.name:
            entry = self.entries(str(folder.parent)).get(folder.name)
            if not (entry and entry.is_folder):
                return {}
            sha = entry.sha
        tree = self._api.tree(sha)
        if tree.truncated:
            raise RefusedPatch(f"{folder} has more files than GitHub lists")
        return {entry.path: entry for entry in tree.tree}
