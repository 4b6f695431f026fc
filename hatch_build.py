"""Leaves two optional engines out of an install on musl (Alpine), which has no wheels for them.

No environment marker names the C library, so this is decided when the package is built. An install from a checkout
or a git URL builds it on the machine that it is for.
"""

from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging import tags


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        is_musl = any(tag.startswith("musllinux") for tag in tags.platform_tags())
        metadata["dependencies"] = self.config["dependencies"] + ([] if is_musl else self.config["except-on-musl"])
