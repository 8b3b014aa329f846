"""Text in many scripts, and vocabularies for it."""

from __future__ import annotations

import io
import tempfile
from functools import cache

import numpy as np
import sentencepiece

from tools.differential.draws import Draw, array

_LATIN = "the quick Fox fox's jumps over unaffable running e.g. U.S. Dr. naïve CAFÉ cafe\u0301 Straße İstanbul ǅ a b c"
_SCRIPTS = "ΟΔΟΣ όδος Привет мир 你好 世界 こんにちは ｶﾀｶﾅ 한국어 مرحبا שלום नमस्ते สวัสดี"
_SYMBOLS = "3.14 2024 ﬁne ① ½ Ａｂ x² 😀 👍🏽 👨\u200d👩\u200d👧 🇩🇪 :-) ## ▁ <unk> [UNK]"
WORDS = f"{_LATIN} {_SCRIPTS} {_SYMBOLS}".split()
_MARKS = [*".,!?;:()[]\"'-", "...", "…", "。", "！", "”", "’", "»", "؟", "।", "''", "``"]
_SPACES = ["", "  ", "\t", "\n", "\r\n", "\xa0", "\u3000", "\u2003", "\u200b", "\x85", "\xad", "\ufeff", "\0", "\x01"]
_BROKEN = [b"\xff", b"\xc3", b"\x80", b"\xe4\xb8", b"\xf0\x9f\x98", b"\xc0\xaf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80"]
_CODE_POINTS = [(0x21, 0x250), (0x250, 0x3000), (0x3000, 0xD800), (0xE000, 0x20000)]
_OWN_RULES = "46\t66\nFB01\t66 69\n65 301\tE9\n9\t20\n200B\t\n"  # Code points, and what replaces them.
# The model's type, its normalisation, and other options of the trainer.
_PIECE_MODELS: list[tuple[str, str, dict[str, object]]] = [
    ("unigram", "own", {}),
    ("unigram", "nmt_nfkc_cf", {}),
    ("unigram", "own", {"add_dummy_prefix": False, "remove_extra_whitespaces": False}),
    ("bpe", "identity", {"byte_fallback": True}),
    ("bpe", "nmt_nfkc", {}),
    ("bpe", "identity", {"user_defined_symbols": ["fox", ":-)"], "treat_whitespace_as_suffix": True}),
    ("unigram", "identity", {"user_defined_symbols": ["fox", ":-)"], "byte_fallback": True}),
    ("char", "identity", {}),
    ("word", "identity", {}),
]


def sentence(rng: np.random.Generator, broken: bool) -> bytes:
    parts = []
    for kind in rng.random(rng.integers(0, 10)):
        if kind < 0.1:
            parts.append(chr(rng.integers(*_CODE_POINTS[rng.integers(len(_CODE_POINTS))])).encode())
        elif kind < 0.2 and broken:
            parts.append(_BROKEN[rng.integers(len(_BROKEN))])
        else:
            among = WORDS if kind < 0.75 else _MARKS
            parts.append(among[rng.integers(len(among))].encode())
        parts.append(b" " if rng.random() < 0.6 else _SPACES[max(0, rng.integers(-6, len(_SPACES)))].encode())
    return b"".join(parts[: len(parts) - rng.integers(2)])


def sentences(d: Draw, shape: list[int] | None = None) -> np.ndarray:
    shape = [d.dim(0, 4)] if shape is None else shape
    rng, broken = d.rng(), d.flag(0.3)
    return array(np.array([sentence(rng, broken) for _ in range(int(np.prod(shape)))], object).reshape(shape), "string")


def wordpieces(d: Draw, suffix: str = "##") -> list[str]:
    rng, pieces = d.rng(), ["[UNK]", *_MARKS[:6]]
    for word in rng.choice(WORDS, d.pick(5, 30, 90)):
        word = word.lower() if rng.random() < 0.5 else str(word)
        cuts = [0, *sorted(set(rng.integers(1, len(word) + 1, 2)) - {len(word)}), len(word)]
        pieces += [suffix * bool(begin) + word[begin:end] for begin, end in zip(cuts, cuts[1:])]
    return list(dict.fromkeys(pieces))


@cache
def _trained(kind: int) -> bytes:
    model_type, rule, options = _PIECE_MODELS[kind]
    rng, model = np.random.default_rng(kind), io.BytesIO()
    with tempfile.NamedTemporaryFile("w", buffering=1) as rules:
        rules.write(_OWN_RULES)
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(" ".join(rng.choice(WORDS, 8)) + rng.choice(_MARKS) for _ in range(300)),
            model_writer=model,
            model_type=model_type,
            vocab_size=450 if "byte_fallback" in options else 200,
            hard_vocab_limit=False,
            character_coverage=0.99,
            num_threads=1,
            **({"normalization_rule_tsv": rules.name} if rule == "own" else {"normalization_rule_name": rule}),
            **options,
        )
    return model.getvalue()


def piece_model(d: Draw, kinds: int = len(_PIECE_MODELS)) -> bytes:
    return _trained(d.integer(0, kinds - 1))
