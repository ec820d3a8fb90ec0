"""Models on the Hugging Face hub, named as `REPO` or `REPO@REVISION`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from gigachad.core.errors import BackendError

# Subfolders hold other builds, and Mistral keeps a second copy of the weights as `consolidated`.
_UNWANTED = ["*/*.json", "*/*.safetensors", "*/*.bin", "*/*.model", "*/*.txt", "consolidated*"]


class Repository(NamedTuple):
    name: str
    revision: str | None

    def cached(self) -> Path | None:
        """Its folder, if at least the config has been fetched."""
        import huggingface_hub as hub

        try:
            config = hub.try_to_load_from_cache(self.name, "config.json", revision=self.revision)
        except ValueError:
            return None
        return Path(config).parent if isinstance(config, str) else None

    def fetch_config(self) -> Path:
        import huggingface_hub as hub

        with self._explained():
            config = hub.hf_hub_download(self.name, "config.json", revision=self.revision)
        return Path(str(config)).parent

    def fetch(self, patterns: Sequence[str]) -> Path:
        import huggingface_hub as hub

        with self._explained():
            folder = hub.snapshot_download(
                self.name,
                revision=self.revision,
                allow_patterns=list(patterns),
                ignore_patterns=_UNWANTED,
            )
        return Path(str(folder))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from huggingface_hub import errors

        try:
            yield
        except errors.GatedRepoError:
            raise BackendError(
                f"{self.name} is gated: ask for access at https://huggingface.co/{self.name}, then"
                " run `hf auth login`, or set HF_TOKEN to a token of that account"
            ) from None
        except errors.RevisionNotFoundError:
            raise BackendError(f"{self.name} has no revision {self.revision!r}") from None
        except errors.RemoteEntryNotFoundError:
            raise BackendError(
                f"{self.name} has no config.json; for GGUF files, download one and use gguf:FILE,"
                " and for an adapter, download it and name its folder as an organ's `adapter`"
            ) from None
        except Exception as error:
            # The library blames the connection for any refusal that it does not know.
            refused = isinstance(error.__cause__, errors.HfHubHTTPError)
            cause = str(error.__cause__ if refused else error).strip().partition("\n")[0]
            raise BackendError(
                f"{self.name} is not a folder, and fetching it failed: {cause}"
            ) from None


def revision_of(folder: Path) -> str | None:
    """The commit, where the folder is one of the hub's snapshots."""
    is_snapshot = folder.parent.name == "snapshots" and re.fullmatch("[0-9a-f]{40}", folder.name)
    return folder.name if is_snapshot else None
