"""What a wire supplies. The pipeline knows these types and nothing of any provider's format.

A *message* is one element of the request's history array. No method changes its arguments, and whatever a codec does
not know passes through. On a malformed body a codec may raise any of MALFORMED, and the request is relayed whole.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import ClassVar, NamedTuple, Protocol

from foldproof.jsonio import Json

MALFORMED = (ValueError, KeyError, IndexError, TypeError, AttributeError, RecursionError)


class Purpose(Enum):
    GENERATE = auto()
    COUNT = auto()


class Role(Enum):
    USER = auto()
    SYSTEM = auto()  # also developer messages, and items that are no one's words
    ASSISTANT = auto()  # also reasoning and call items
    TOOL = auto()  # any message that holds a tool result


class Holds(Enum):
    TEXT = auto()
    THINKING = auto()  # or reasoning, signed or not
    CALL = auto()  # a call that the client must answer; `text` is its arguments
    RESULT = auto()  # one for each answered call; `text` is all of its text, exactly
    MEDIA = auto()  # `text` is its URL or file id, if it has one, and `data` its base64, if it is inline
    OTHER = auto()  # `text` is its JSON


class Part(NamedTuple):
    holds: Holds
    text: str
    id: str = ""  # a call's id, on the call and on its result
    name: str = ""  # the tool's name where the part gives it, or a media type
    data: str = ""


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    schema: Json


@dataclass(frozen=True, slots=True)
class Kit:
    """What we add to a request. In plugin mode the client declares the tools, and `tools` is empty."""

    guidance: str
    tools: tuple[Tool, ...]


@dataclass(frozen=True, slots=True)
class Envelope:
    """What a request says outside its history."""

    model: str
    stream: bool
    reserve: int  # the most output tokens asked for, or 0
    tools: tuple[Tool, ...]  # the client's, wherever they are declared
    head: object  # the system prompt and tools as a thinking signature sees them: no markers, no deferred tools
    markers: tuple[Json, ...]  # cache markers on the system prompt and tools, in prefix order
    auto_marker: Json | None  # a request-level marker, which the provider puts on the last block
    held_by_server: bool  # the provider holds part of the history, or the request cannot be folded for another reason
    continuation: bool  # it resumes the previous request, so nothing may be edited or added


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    name: str
    arguments: str  # as the model wrote them, valid JSON or not
    index: int  # among all the calls of its reply


@dataclass(frozen=True, slots=True)
class Answer:
    call: Call
    text: str
    failed: bool = False


@dataclass(frozen=True, slots=True)
class Usage:
    input: int = 0  # the whole prompt, cached or not
    read: int = 0
    written: int = 0
    output: int = 0


@dataclass(frozen=True, slots=True)
class Round:
    """One whole reply of the provider."""

    messages: tuple[Json, ...]  # as they must be sent back: reasoning and signatures intact, prose filtered
    calls: tuple[Call, ...]  # ours and the client's; empty when the stop reason says that no tool may run
    usage: Usage


class Broken(Exception):
    """The provider's reply ended early, could not be read, or reported an error. `event` is its own error event."""

    def __init__(self, reason: str, event: bytes = b"") -> None:
        super().__init__(reason)
        self.event = event


class Prose(Protocol):
    """Filters one run of the model's text. It may hold back a few characters until `flush`."""

    def feed(self, text: str) -> str: ...

    def flush(self) -> str: ...


class Reply(ABC):
    """The one reply that the client gets, made from one or more rounds.

    Text and thinking pass at once. Calls to hidden tools never do, and indices are renumbered to close the gaps.
    A round's closing events are kept back, since only the pipeline knows whether another round follows.
    """

    @abstractmethod
    def feed(self, data: bytes) -> bytes:
        """Take the next bytes of the provider's body, cut anywhere, and give what the client gets now."""

    @abstractmethod
    def end_round(self) -> Round:
        """The provider's body has ended. Raises Broken unless the round was whole. `feed` may then start the next."""

    @abstractmethod
    def abandon_round(self) -> bool:
        """Forget a broken round so that it can be tried again. False if the client has had any of its content."""

    @abstractmethod
    def finish(self, closing: str = "") -> bytes:
        """End the reply, or give all of it if it is not streamed. `closing` is last words of ours, added as text.

        The input usage is the last round's, the output usage is summed, and the stop reason says "tool call" only if
        the client got one.
        """

    @abstractmethod
    def keep_alive(self) -> bytes:
        """What this wire's clients accept as a sign of life between any two events; empty if not streamed."""

    @abstractmethod
    def fail(self, error: Broken) -> bytes:
        """End a stream that has begun as this wire's error, in the provider's own event if there is one."""


class Wire(ABC):
    name: ClassVar[str]
    history_key: ClassVar[str]

    # The request, outside its history. `fields` are its top-level fields but for the history.

    @abstractmethod
    def purpose(self, path: str) -> Purpose | None:
        """What a POST to this upstream path, without its query, is for; None if it is not this wire's."""

    @abstractmethod
    def envelope(self, target: str, fields: Mapping[str, object], opening: Json) -> Envelope:
        """`target` is the path with its query, and `opening` the first message, where some clients declare tools."""

    @abstractmethod
    def equip(self, fields: Mapping[str, object], opening: Json, kit: Kit) -> Json:
        """The fields to replace or add: our tools precede the client's and the guidance follows its prompt."""

    def equip_opening(self, opening: Json, fields: Mapping[str, object], kit: Kit) -> list[Json]:
        """What stands for the first message, on wires that keep the system prompt or the tools in the history."""
        return [opening]

    def container(self, purpose: Purpose) -> str | None:
        """A top-level field that may wrap the whole request, history included."""
        return None

    # Reading a message.

    @abstractmethod
    def unmark(self, message: Json) -> tuple[Json, list[Json]]:
        """The message without its cache markers, and those markers, each as the one-key object that `mark` merges."""

    @abstractmethod
    def canonical(self, message: Json) -> object:
        """An unmarked message for fingerprinting: a string and one text block come out alike. Key order is free."""

    @abstractmethod
    def role(self, message: Json) -> Role: ...

    @abstractmethod
    def parts(self, message: Json) -> list[Part]: ...

    @abstractmethod
    def carries_state(self, message: Json) -> bool:
        """Folding it would change tools or settings, or orphan a result that comes in a later turn."""

    @abstractmethod
    def can_follow(self, message: Json, before: Json | None = None) -> bool:
        """Whether a user message of ours may come after the client's last. `before` is the one ahead of that."""

    # Writing messages.

    @abstractmethod
    def mark(self, message: Json, marker: Json) -> Json | None:
        """The message with the marker on its last block that can take one, or None."""

    @abstractmethod
    def tag(self, message: Json, tag: str) -> Json:
        """A user message, or the first result in a tool message, led by a ref tag."""

    @abstractmethod
    def clip(self, message: Json, shorten: Callable[[str], str]) -> Json:
        """Each tool result becomes `shorten` of its text, as `parts` gives it. Inline media in results is dropped."""

    def without_thinking(self, messages: Sequence[Json]) -> Sequence[Json]:
        """One entry's messages without the signed thinking that can be dropped from them."""
        return messages

    @abstractmethod
    def user(self, text: str, after: Role, model: str = "") -> list[Json]:
        """A block or a notice, in a form that may follow a message of role `after`."""

    @abstractmethod
    def assistant(self, text: str) -> list[Json]: ...

    @abstractmethod
    def answers(self, answers: Sequence[Answer]) -> list[Json]:
        """The results of a turn in which every call was ours."""

    @abstractmethod
    def splice(self, message: Json, answers: Sequence[Answer]) -> list[Json]:
        """The client's first tool message of a turn, together with the results of our calls in that turn."""

    @abstractmethod
    def with_arguments(self, messages: Sequence[Json], call: Call, arguments: Json) -> list[Json]:
        """A round's messages with other arguments for one of its calls."""

    @abstractmethod
    def synthetic_call(self, call: Call, model: str, fields: Mapping[str, object]) -> list[Json] | None:
        """An assistant turn that makes this call, or None if the model refuses a turn that it did not write."""

    # The reply.

    @abstractmethod
    def reply(
        self, stream: bool, hidden: frozenset[str], prose: Callable[[], Prose], fields: Mapping[str, object]
    ) -> Reply:
        """`hidden` names the tools whose calls the client must not see."""

    @abstractmethod
    def error(self, status: int, message: str) -> bytes:
        """The body of an HTTP error of our own."""
