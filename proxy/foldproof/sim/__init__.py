"""The scripted provider, agent and price model behind the tests, the demo, the benchmark and the paper."""

from foldproof.sim.agent import TOOLS, Agent, HttpFailure
from foldproof.sim.faults import Cut, Gate, HttpError, Reset, StreamError
from foldproof.sim.model import StockModel, listed_ranges
from foldproof.sim.prices import Prices, Usage, count_tokens
from foldproof.sim.provider import Provider, Record
from foldproof.sim.turns import Call, Reply, Request, Tool, call
from foldproof.sim.wires import DIALECTS, WIRES
from foldproof.sim.wires.base import BrokenReply
from foldproof.sim.workload import Workload, made_up_files, real_files

__all__ = [
    "DIALECTS",
    "TOOLS",
    "WIRES",
    "Agent",
    "BrokenReply",
    "Call",
    "Cut",
    "Gate",
    "HttpError",
    "HttpFailure",
    "Prices",
    "Provider",
    "Record",
    "Reply",
    "Request",
    "Reset",
    "StockModel",
    "StreamError",
    "Tool",
    "Usage",
    "Workload",
    "call",
    "count_tokens",
    "listed_ranges",
    "made_up_files",
    "real_files",
]
