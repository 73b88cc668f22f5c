import base64
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldproof.ledger.store import Store
from foldproof.models import Models, overflow
from foldproof.view import pixels, tokens
from support.talk import Talk, filler

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 1920, 1080)
IMAGES = {
    "png": PNG,
    "gif": b"GIF89a" + struct.pack("<HH", 1920, 1080),
    "jpeg": b"\xff\xd8\xff\xe1\xea\x62" + b"\xc0" * 60_000 + b"\xff\xff\xc2\0\x11\x08" + struct.pack(">HH", 1080, 1920),
    "lossy webp": b"RIFF....WEBPVP8 .......\x9d\x01\x2a" + struct.pack("<HH", 1920, 1080),
    "lossless webp": b"RIFF....WEBPVP8L..../" + struct.pack("<I", 1919 | 1079 << 14),
    "extended webp": b"RIFF....WEBPVP8X........" + (1919).to_bytes(3, "little") + (1079).to_bytes(3, "little"),
}


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes])
@pytest.mark.parametrize("kind", IMAGES)
def test_an_images_size_is_read_from_its_header(kind, encode):
    assert pixels.size(encode(IMAGES[kind] + bytes(99)).decode()) == (1920, 1080)


@given(st.sampled_from(list(IMAGES.values())), st.integers(0, 40), st.binary(max_size=30), st.text(max_size=3))
def test_a_damaged_image_has_a_bounded_estimate(image, keep, rest, junk):
    sides = pixels.size(base64.b64encode(image[:keep] + rest).decode() + junk)
    assert sides is None or 0 < tokens.of_image(*sides) <= 4_800


def test_screenshots_count_by_their_pixels_and_not_their_bytes(make_rig):
    talk = Talk(make_rig(provider_window=9_000_000))
    data = base64.b64encode(PNG + bytes(600_000)).decode()
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    talk.agent.history.append({"role": "user", "content": [image, image]})
    talk.agent.step()
    assert 2 * 69 * 39 <= talk.state.view[-1].tokens <= 2 * 69 * 39 + 50
    assert talk.provider.last.raw.count(data.encode()) == 2


def test_chinese_counts_a_token_a_character(make_rig):
    talk = Talk(make_rig(window=20_000))
    assert tokens.estimate("汉" * 30_000) == 30_000
    talk.read("汉字" * 7_500 + "数据库连接失败" + "汉字" * 7_500)
    assert talk.provider.refusals == [] and "数据库" not in talk.seen
    assert "数据库连接失败" in talk.use("search_context", query="连接失败")


def test_reported_usage_corrects_an_estimate_that_is_too_low(make_rig, monkeypatch):
    monkeypatch.setattr(tokens, "estimate", lambda text: len(text) // 8)
    talk = Talk(make_rig())
    for _ in range(15):
        talk.read(filler(3_000))
    assert talk.rig.newest().facts.scale > 1_400 and talk.state.blocks and talk.provider.refusals == []


@given(st.text(), st.integers(0, 20), st.integers(0, 5))
def test_what_fits_fits_and_is_never_nothing(text, budget, start):
    count = tokens.fitting(text, budget, start)
    assert count <= 1 or tokens.estimate(text[start : start + count]) <= budget
    assert bool(count) == bool(budget and text[start:])


@pytest.mark.parametrize(
    ("error", "figures"),
    [
        ("prompt is too long: 215000 tokens \\u003e 200000 maximum", (215_000, 200_000)),
        ("input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000", (188_240, 200_000)),
        ("maximum context length is 8192 tokens. However, your messages resulted in 9001 tokens", (9_001, 8_192)),
        ("Input tokens exceed the configured limit of 272000 tokens.", (0, 272_000)),
        ("Your input exceeds the context window of this model.", (0, 0)),
        ("input token count (1200000) exceeds the maximum number of tokens allowed (1048576)", (1_200_000, 1_048_576)),
        ('{"type":"exceed_context_size_error","n_prompt_tokens":5000,"n_ctx":4096}', (5_000, 4_096)),
        ("Your request exceeded model token limit: 262144", (0, 262_144)),
        ('{"error":{"code":"1261","message":"Prompt exceeds max length"}}', (0, 0)),
        (f"maximum context length is {'9' * 30}", (0, 0)),
        ("Rate limit reached: 30000 tokens per min. Request too large for gpt-4o.", None),
        ("max_tokens: 99999 > 64000, which is the maximum allowed number of output tokens", None),
    ],
)
def test_only_a_stated_limit_is_learned(error, figures):
    assert overflow(error) == figures


def test_the_window_comes_from_settings_then_the_error_then_the_table(tmp_path):
    store = Store(tmp_path / "ledger.db")
    models = Models(store, 0)
    assert models.get("a", "anthropic/Claude-Haiku-4-5")[:2] == (200_000, "the table of models")
    assert models.get("a", "gpt-5.6")[0] == 922_000 and models.get("a", "my-alias")[:2] == (128_000, "the default")
    models.learn("self-hosted", "gpt-5", window=32_768)
    assert models.get("self-hosted", "gpt-5")[0] == 32_768 and models.get("a", "gpt-5")[0] == 272_000
    assert Models(store, 20_000).get("self-hosted", "gpt-5")[:2] == (20_000, "settings")
    store.close()
