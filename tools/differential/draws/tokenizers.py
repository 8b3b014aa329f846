"""The ops of tensorflow_text, mostly through the classes that put them into people's models."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
import tensorflow as tf
import tensorflow_text as text

from tools.differential.draws import Case, Draw, array, draws
from tools.differential.draws._sentences import WORDS, piece_model, sentences, wordpieces

_FORMS = ("NFKC", "NFC", "NFD", "NFKD")


def _traced(d: Draw, function: Callable[..., Any], *inputs: np.ndarray) -> Case:
    has_shapes = d.flag()
    with tf.Graph().as_default() as graph:
        fed = [tf.compat.v1.placeholder(x.dtype, x.shape if has_shapes else [None] * x.ndim) for x in inputs]
        results = tf.nest.flatten(function(*fed), expand_composites=True)
    feeds = {slot.name: x for slot, x in zip(fed, inputs)}
    return Case(graph.as_graph_def(), feeds, list(dict.fromkeys(y.name for y in results)))


def _rows(d: Draw, count: int, high: int = 6) -> np.ndarray:
    return array(np.cumsum([0, *d.integers(count, 0, high)]), "int64")


def _words(d: Draw) -> np.ndarray:
    return array([word for line in sentences(d) for word in line.split(b" ")], "string")


@draws("CaseFoldUTF8 NormalizeUTF8", weight=2)
def normalize(d: Draw) -> Case:
    return d.call(sentences(d, d.shape((0, 2), high=3)), **d.attrs(normalization_form=d.pick(*_FORMS)))


@draws("NormalizeUTF8WithOffsetsMap", weight=2, golden=5)
def normalize_with_offsets(d: Draw) -> Case:
    form = d.pick("NFC", "NFKC")

    def offsets(lines: Any) -> Any:
        normalized, offsets_map = text.normalize_utf8_with_offsets_map(lines, form)
        every = tf.ragged.range(tf.cast(tf.strings.length(normalized), tf.int64) + 1)
        return normalized, text.find_source_offsets(offsets_map, every)

    return _traced(d, offsets, sentences(d))


@draws("FastBertNormalize", weight=2, golden=1)
def fast_bert_normalize(d: Draw) -> Case:
    g, model = d.graph(), np.frombuffer(text.build_fast_bert_normalizer_model(d.flag()), np.uint8)
    with_offsets = d.flag()
    results = g.op(d.op, sentences(d), g.const(model), get_offsets=with_offsets)
    return g.fetch(results if with_offsets else results[0])


@draws("WhitespaceTokenizeWithOffsets UnicodeScriptTokenizeWithOffsets", weight=2, golden=5)
def split_code_points(d: Draw) -> Case:
    lines = [[*map(ord, line.decode(errors="replace"))] for line in sentences(d)]
    splits = array(np.cumsum([0, *map(len, lines)]), d.pick("int64", "int32"))
    return d.call(array([c for line in lines for c in line], "int32"), splits, **d.attrs(keep_whitespace=d.flag()))


@draws("TFText>WhitespaceTokenizeWithOffsetsV2", weight=2, golden=3)
def split_at_whitespace(d: Draw) -> Case:
    return _traced(d, lambda lines: text.WhitespaceTokenizer().tokenize_with_offsets(lines), sentences(d))


@draws("TFText>ByteSplitWithOffsets SentenceFragmentsV2", weight=2)
def split_text(d: Draw) -> Case:
    return d.call(sentences(d))


@draws("TFText>ByteSplitByOffsets", golden=4)
def split_by_offsets(d: Draw) -> Case:
    lines = sentences(d)
    splits = _rows(d, len(lines))
    spans = [sorted(d.integers(2, 0, len(line))) for line, n in zip(lines, np.diff(splits)) for _ in range(n)]
    return d.call(lines, *array(spans, "int32").reshape(-1, 2).T.copy(), splits)


@draws("RegexSplitWithOffsets", weight=2)
def split_by_regex(d: Draw) -> Case:
    delimiters = d.pick(r"\s", r"\s+|\p{P}", r"[\x{4E00}-\x{9FFF}]|[ .,]", r"(o)|x+", r"\b\pL", r"^.", "(")
    return d.call(sentences(d), delimiters, d.pick("", r"\p{P}", r"[^ ]", delimiters))


def _ended(d: Draw) -> np.ndarray:
    """tensorflow_text reads past the end of a string that stops within a character."""
    return array([line + b"end" * (not line[-3:].isascii()) for line in sentences(d)], "string")


@draws("SplitMergeTokenizeWithOffsets", golden=5)
def split_by_labels(d: Draw) -> Case:
    lines = _ended(d)
    splits = array(np.cumsum([0, *(len(line.decode(errors="replace")) for line in lines)]), "int32")
    return d.call(lines, d.indices([splits[-1]], 2), splits, force_split_at_break_character=d.flag())


@draws("TokenizerFromLogits", golden=5)
def split_by_logits(d: Draw) -> Case:
    lines = _ended(d)
    return d.call(lines, d.distinct([len(lines), max(map(len, lines), default=0), 2]), d.flag())


@draws("SentenceFragments", weight=2, golden=6)
def sentence_fragments(d: Draw) -> Case:
    lines = [line.split(b" ") for line in sentences(d)]
    words = [word for line in lines for word in line]
    ends = array([end for line in lines for end in np.cumsum([len(word) + 1 for word in line]) - 1], "int64")
    properties = array([d.pick(0, 0, 0, 0x01, 0x08, 0x10, 0x20, 0x40, 0x100, 0x200, 0x400) for _ in words], "int64")
    starts, lengths = ends - array([*map(len, words)], "int64"), array([*map(len, lines)], "int64")
    return d.call(lengths, starts, ends, array(words, "string"), properties, input_encoding="UTF-8")


def _with_table(d: Draw, function: Callable[[Any, Any], Any], texts: np.ndarray, suffix: str = "##") -> Case:
    pieces, has_buckets = wordpieces(d, suffix), d.flag()

    def fill_and_call(fed: Any) -> Any:
        rows = tf.lookup.KeyValueTensorInitializer(pieces, tf.range(len(pieces), dtype=tf.int64))
        table = tf.lookup.StaticVocabularyTable(rows, 1) if has_buckets else tf.lookup.StaticHashTable(rows, -1)
        with tf.control_dependencies([tf.compat.v1.tables_initializer()]):
            return function(table, fed)

    return _traced(d, fill_and_call, texts)


@draws("WordpieceTokenizeWithOffsets", weight=3, golden=4, golden_bytes=12000)
def wordpiece(d: Draw) -> Case:
    suffix = d.pick("##", "@", "")
    options = {
        "max_bytes_per_word": d.pick(100, 5),
        "max_chars_per_token": d.pick(None, 1, 3),
        "token_out_type": d.pick(tf.string, tf.int64),
        "unknown_token": d.pick("[UNK]", None),
        "split_unknown_characters": d.flag(),
    }

    def tokenize(table: Any, words: Any) -> Any:
        return text.WordpieceTokenizer(table, suffix, **options).tokenize_with_offsets(words)

    return _with_table(d, tokenize, _words(d), suffix)


@draws("BertTokenizer", weight=2, golden=2, golden_bytes=30000)
def bert(d: Draw) -> Case:
    options = {"lower_case": d.flag(), "keep_whitespace": d.flag(), "preserve_unused_token": d.flag()}
    return _with_table(d, lambda table, x: text.BertTokenizer(table, **options).tokenize_with_offsets(x), sentences(d))


def _fast_wordpiece_model(d: Draw, whole_words: bool) -> tuple[np.ndarray, int]:
    suffix = d.pick("##", "@@@", "")
    pieces = wordpieces(d, suffix)
    model = text.build_fast_wordpiece_model(pieces, d.pick(100, 6), suffix, "[UNK]", whole_words, True)
    return np.frombuffer(model, np.uint8), len(pieces)


@draws("FastWordpieceTokenizeWithOffsets", weight=3, golden=4, golden_bytes=8000)
def fast_wordpiece(d: Draw) -> Case:
    g, whole_words = d.graph(), d.flag()
    texts = _words(d) if whole_words else sentences(d)
    return g.fetch(g.op(d.op, texts, g.const(_fast_wordpiece_model(d, whole_words)[0])))


@draws("TFText>FastWordpieceDetokenize", golden=2, golden_bytes=8000)
def fast_wordpiece_detokenize(d: Draw) -> Case:
    g, (model, size), splits = d.graph(), _fast_wordpiece_model(d, d.flag()), _rows(d, d.dim(0, 3))
    return g.fetch(g.op(d.op, d.indices([splits[-1]], size), splits, g.const(model)))


@draws("PhraseTokenize", golden=2, golden_bytes=12000)
def phrases(d: Draw) -> Case:
    vocabulary = ["<UNK>", *WORDS[:20], "the quick", "the quick Fox", "a b", "b c", ".", "'s"]
    known = array([" ".join(d.pick(*vocabulary) for _ in range(d.integer(0, 5)))], "string")

    at_punctuation = d.flag()

    def tokenize(lines: Any) -> Any:
        tokenizer = text.PhraseTokenizer(vocabulary, split_end_punctuation=at_punctuation)
        ids = tokenizer.tokenize(lines)
        return ids, tokenizer.detokenize(ids)

    return _traced(d, tokenize, np.concatenate([known, sentences(d)]))


@draws("SentencepieceTokenizeOp SentencepieceTokenizeWithOffsetsOp", weight=2, golden=3, golden_bytes=6000)
def sentencepiece_tokenize(d: Draw) -> Case:
    g, best = d.graph(), d.pick(0, 0, 1, 3)
    # Splittings of equal score, as where a word comes twice, have no set order.
    lines = array([d.pick(*WORDS)], "string") if best > 1 else sentences(d)
    options = best, 1.0, d.flag(), d.flag(), d.flag()
    attrs = d.attrs(out_type=d.pick("int32", "string"), Tsplits=d.pick("int64", "int32"), return_nbest=best > 1)
    return g.fetch(g.op(d.op, g.SentencepieceOp(model=piece_model(d)), lines, *options, **attrs))


@draws("SentencepieceDetokenizeOp", golden=2, golden_bytes=6000)
def sentencepiece_detokenize(d: Draw) -> Case:
    g, splits = d.graph(), _rows(d, d.dim(0, 3))
    model = g.SentencepieceOp(model=piece_model(d))
    ids = d.indices([splits[-1]], 1000 if d.rarely() else 100)
    pieces = g.SentencepieceIdToStringOp(model, ids)
    joined = g.op(d.op, model, d.pick(ids, pieces), splits, d.flag(), d.flag(), d.flag())
    return g.fetch(joined, pieces, g.SentencepieceStringToIdOp(model, _words(d)), g.SentencepieceVocabSizeOp(model))


@draws("TFText>FastSentencepieceTokenize", weight=2, golden=2, golden_bytes=16000)
def fast_sentencepiece(d: Draw) -> Case:
    model, options = piece_model(d, kinds=3), (d.flag(), d.flag(), d.flag())

    def tokenize(lines: Any) -> Any:
        tokenizer = text.FastSentencepieceTokenizer(model, *options)
        ids = tokenizer.tokenize(lines)
        return ids, tokenizer.detokenize(ids)

    return _traced(d, tokenize, sentences(d, [d.dim(1, 3)]))


@draws("TFText>NgramsStringJoin", golden=5)
def ngrams(d: Draw) -> Case:
    splits = [_rows(d, d.dim(0, 3)) for _ in range(d.integer(0, 1))]
    if splits and d.flag():
        splits.append(_rows(d, splits[0][-1]))
    values = sentences(d, [splits[-1][-1]] if splits else d.shape((1, 3), high=4))
    g, attrs = d.graph(), d.attrs(width=d.integer(1, 3), axis=-1, string_separator=d.pick(" ", ""), Tsplits="int64")
    return g.fetch(g.op(d.op, g.const(values), [g.const(each) for each in splits], **attrs))


@draws("TFText>RoundRobinTrim TFText>RoundRobinGenerateMasks", golden=5)
def trim(d: Draw) -> Case:
    rows, dtype, index = d.dim(1, 3), d.pick("int32", "int64", "string", "float32"), d.pick("int64", "int32")
    splits = [array(_rows(d, rows), index) for _ in range(d.integer(1, 3))]
    return d.call(d.integer(0, 12), [d.tensor([each[-1]], dtype) for each in splits], splits)


@draws("TFText>Utf8Binarize", golden=4)
def binarize(d: Draw) -> Case:
    return d.call(_words(d), word_length=d.integer(1, 5), bits_per_char=d.integer(1, 24), replacement_char=65533)


@draws("TFText>OffsetsToBoiseTags", golden=5)
def tags(d: Draw) -> Case:
    def spans(rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        splits = _rows(d, rows, 4)
        edges = [edge for n in np.diff(splits) for edge in np.cumsum([d.integer(i % 2, 3) for i in range(2 * n)])]
        return array(edges[::2], "int32"), array(edges[1::2], "int32"), splits

    rows, g = d.dim(1, 3), d.graph()
    (begins, ends, tokens), (*edges, marked) = spans(rows), spans(rows)
    kinds = array([d.pick("animal", "place") for _ in edges[0]], "string")
    found = g.op(d.op, begins, ends, *edges, kinds, tokens, tokens, marked, marked, marked, d.flag())
    given = array([d.pick("O", "B-a", "I-a", "E-a", "S-b", "I-b", "E-b") for _ in begins], "string")
    return g.fetch(found, g.op("TFText>BoiseTagsToOffsets", begins, ends, d.pick(found, given), tokens, tokens, tokens))


@draws("ConstrainedSequence", golden=6)
def constrained_sequence(d: Draw) -> Case:
    batch, steps, states, bounded, rng = d.dim(1, 3), d.dim(1, 5), d.dim(1, 4), d.flag(), d.rng()
    side = states + bounded
    allowed = rng.random((side, side)) < 0.8 if d.flag() else np.zeros((0, 0), bool)
    weights = rng.uniform(0.1, 1, (side, side)) if d.flag() else np.zeros((0, 0))
    scores, lengths = rng.uniform(0.1, 2, (batch, steps, states)), array(d.integers(batch, 0, steps), "int32")
    attrs = {"use_viterbi": d.flag(), "use_log_space": d.flag(), "use_start_and_end_states": bounded}
    return d.call(array(scores, "float32"), lengths, allowed, array(weights, "float32"), **attrs)


@draws("MaxSpanningTree", golden=4)
def spanning_tree(d: Draw) -> Case:
    batch, size = d.dim(1, 3), d.dim(1, 7)
    scores = array(d.rng().uniform(-5, 5, (batch, size, size)), d.pick("float32", "float64"))
    return d.call(array(d.integers(batch, 1, size), "int32"), scores, forest=d.flag())


@draws("RougeL", golden=4)
def rouge(d: Draw) -> Case:
    rows = d.dim(1, 3)
    splits = _rows(d, rows), _rows(d, rows)
    return d.call(*(x for each in splits for x in (d.indices([each[-1]], 3), each)), d.pick(0.5, -1.0, 0.0, 1.0))
