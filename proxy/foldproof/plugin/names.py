"""Which of a request's tools are the ones that `foldproof mcp` serves."""

import re
from collections import Counter
from collections.abc import Sequence

from foldproof.wires.base import Tool

# Ends the description of each tool that `foldproof mcp` serves, which is how a request is known to declare it.
PLUGIN_MARK = "(A foldproof tool.)"


def served(declared: Sequence[Tool], ours: Sequence[Tool]) -> dict[str, str]:
    """From each of our tools that the client declares to its name there, which may have the server's in front."""
    counts = Counter(tool.name for tool in declared)
    marked = [tool.name for tool in declared if PLUGIN_MARK in tool.description and counts[tool.name] == 1]
    return {tool.name: name for tool in ours for name in marked if re.search(rf"(?<![A-Za-z]){tool.name}$", name)}
