"""Content as Anthropic, Chat and Responses all write it: a string, or a list of typed blocks."""

from collections.abc import Callable, Iterable
from typing import Any

from foldproof.jsonio import Json, dumps
from foldproof.wires.base import Holds, Part, Tool

Content = str | list[Json] | None

BRIDGE = "Noted."  # an assistant turn, where a user message may not come next
MARKER_KEYS = ("cache_control", "prompt_cache_breakpoint")
TEXT_TYPES = ("text", "input_text", "output_text")


def without(value: Json, *keys: str) -> Json:
    return {key: item for key, item in value.items() if key not in keys}


def as_blocks(content: Content, text_type: str = "text") -> list[Json]:
    if isinstance(content, list):
        return content
    if content is not None and not isinstance(content, str):
        raise TypeError("content is neither a string nor a list")
    return [{"type": text_type, "text": content}] if content else []


def simplest(content: Content) -> Content:
    """One bare text block as its string, and no content as the empty string."""
    if isinstance(content, list) and len(content) == 1:
        block = content[0]
        if len(block) == 2 and block.get("type") in TEXT_TYPES:
            return str(block["text"])
    return content or ""


def led_by(content: Content, text: str, text_type: str = "text") -> Content:
    if isinstance(content, list):
        return [{"type": text_type, "text": text}, *content]
    return f"{text}\n{content}" if content else text


def followed_by(content: Content, text: str, text_type: str = "text") -> Content:
    if isinstance(content, list):
        return [*content, {"type": text_type, "text": text}]
    return f"{content}\n\n{text}" if content else text


def unmarked(value: Json, markers: list[Json], nested: tuple[str, ...] = ("content",)) -> Json:
    """`value` without markers, which are added to `markers` in prefix order. Only the lists in `nested` are entered."""
    for key in nested:
        inner = value.get(key)
        if isinstance(inner, list):
            value = {**value, key: [unmarked(item, markers, nested) for item in inner]}
    for key in MARKER_KEYS:
        if key in value:
            if value[key] is not None:
                markers.append({key: value[key]})
            value = without(value, key)
    return value


def marked(message: Json, key: str, marker: Json, takes: Callable[[Json], bool], text_type: str) -> Json | None:
    blocks = as_blocks(message.get(key), text_type)
    for at in reversed(range(len(blocks))):
        block = blocks[at]
        if takes(block) and block.get("text") != "":
            return {**message, key: [*blocks[:at], {**block, **marker}, *blocks[at + 1 :]]}
    return None


def located(place: str, media_type: str = "") -> Part:
    """Media at a URL or a file id. A data URL is inline."""
    if place.startswith("data:"):
        header, _, data = place.partition(",")
        return Part(Holds.MEDIA, "", name=header[5:].partition(";")[0], data=data)
    return Part(Holds.MEDIA, place, name=media_type)


def _media(block: Json) -> Part | None:
    kind = block.get("type")
    if kind in ("image", "document"):
        source = block["source"]
        if source.get("type") == "base64":
            return Part(Holds.MEDIA, "", name=source.get("media_type", ""), data=source["data"])
        place = source.get("url") or source.get("file_id")
        return located(place) if place else None
    if kind == "input_audio":
        return Part(Holds.MEDIA, "", name=f"audio/{block[kind].get('format')}", data=block[kind]["data"])
    if kind in ("image_url", "video_url"):
        return located(block[kind] if isinstance(block[kind], str) else block[kind]["url"])
    if kind in ("file", "input_file", "input_image", "computer_screenshot"):
        file = block.get("file", block)
        if data := file.get("file_data"):
            return located(data if data.startswith("data:") else f"data:,{data}")
        return located(file.get("image_url") or file.get("file_url") or file.get("file_id") or "")
    return None


def part_of(block: Json) -> Part:
    if block.get("type") in TEXT_TYPES:
        return Part(Holds.TEXT, block["text"])
    return _media(block) or Part(Holds.OTHER, dumps(block))


def content_parts(content: Content) -> list[Part]:
    return [part_of(block) for block in as_blocks(content)]


def result_parts(content: Content, call_id: str, name: str = "") -> list[Part]:
    """A tool's result, then its media."""
    if isinstance(content, str):
        return [Part(Holds.RESULT, content, call_id, name)]
    parts = content_parts(content)
    text = "\n".join(part.text for part in parts if part.holds is not Holds.MEDIA)
    return [Part(Holds.RESULT, text, call_id, name), *(part for part in parts if part.holds is Holds.MEDIA)]


def clipped(content: Content, shorten: Callable[[str], str], text_type: str = "text") -> Content:
    text = shorten(result_parts(content, "")[0].text)
    linked = [block for block in as_blocks(content) if (media := _media(block)) and not media.data]
    return [*as_blocks(text, text_type), *linked] if linked else text


def as_text(value: Any) -> str:
    """Arguments or output, which some servers write as JSON and others as a string."""
    return value if isinstance(value, str) else dumps(value)


def declared(tool: Json, name: str, *schema_keys: str) -> Tool:
    schema: Json = next((tool[key] for key in schema_keys if tool.get(key)), {})
    return Tool(name, tool.get("description") or "", schema)


def visible_head(tools: Iterable[Json], markers: list[Json]) -> list[Json]:
    """The tools that are in the prompt, without markers. A marker on a deferred tool still takes a slot."""
    bare = [unmarked(tool, markers, ()) for tool in tools]
    return [tool for tool in bare if not tool.get("defer_loading")]
