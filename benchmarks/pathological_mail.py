"""Generators of messages that are slow to parse. Each takes an approximate size in bytes."""

import base64
from collections.abc import Callable

HTML_HEADER = b"Content-Type: text/html; charset=utf-8\n\n"
TEXT_HEADER = b"Content-Type: text/plain; charset=utf-8\n\n"
MULTIPART_TEMPLATE = b"Content-Type: multipart/mixed; boundary=b%d\n\n--b%d\n"
ENCODED_WORDS = b"=?koi8-r?q?a?= =?big5?q?b?= "


def repeat_to_size(unit: bytes | str, size: int) -> bytes:
    unit = unit.encode() if isinstance(unit, str) else unit
    return unit * (size // len(unit))


def make_multipart(part: bytes, size: int) -> bytes:
    return MULTIPART_TEMPLATE % (0, 0) + repeat_to_size(part + b"\n--b0\n", size)


def make_nested_multipart(depth: int) -> bytes:
    return b"".join(MULTIPART_TEMPLATE % (level, level) for level in range(10, 10 + depth))


def make_nested_base64_message(size: int) -> bytes:
    message = TEXT_HEADER + repeat_to_size("word ", size // 4)
    while len(message) * 1.4 < size:
        header = b"Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
        message = header + base64.encodebytes(message)
    return message


def make_long_fields(name: bytes, unit: bytes | str, size: int) -> bytes:
    return repeat_to_size(name + b": " + repeat_to_size(unit, 60_000) + b"\n", size) + b"\nx"


STYLE_SHEET = b"<style>%s</style>" % (b"p p{top:1}" * 200)
GENERATORS: dict[str, Callable[[int], bytes]] = {
    "nested parts": lambda size: make_nested_multipart(size // 60),
    "many parts": lambda size: make_multipart(b"\nx", size),
    "near-miss boundaries, nested": lambda size: make_nested_multipart(45)
    + b"\n"
    + repeat_to_size("--b\n", size),
    "boundaries that are prefixes": lambda size: b"".join(
        b"Content-Type: multipart/mixed; boundary=%s\n\n--%s\n" % (b"-" * length, b"-" * length)
        for length in range(1, 135, 3)
    )
    + repeat_to_size(b"-" * 140 + b"\n", size),
    "absent boundaries": lambda size: repeat_to_size(
        "Content-Type: multipart/mixed\n\n--x\n", size
    ),
    "messages encoded in messages": make_nested_base64_message,
    "one long field": lambda size: b"Subject: " + repeat_to_size("word ", size) + b"\n\nx",
    "short fields": lambda size: repeat_to_size("A-b: c\n", size) + b"\nx",
    "stray header lines": lambda size: repeat_to_size("A-b: c\nx\nx\nx\n", size) + b"\nx",
    "encoded words": lambda size: make_long_fields(b"To", ENCODED_WORDS, size),
    "unclosed encoded words": lambda size: make_long_fields(b"To", "=?a?q?", size),
    "fields without words": lambda size: make_long_fields(b"To", "→ ", size),
    "routes without words": lambda size: make_long_fields(b"Received", "→ ", size),
    "encoded subjects of parts": lambda size: make_multipart(
        b"Subject: " + repeat_to_size(ENCODED_WORDS, 60_000) + b"\n\nx", size
    ),
    "parameters": lambda size: make_multipart(
        b"Content-Type: a/b" + repeat_to_size("; name*9*=a", 60_000) + b"\n", size
    ),
    "nested tags": lambda size: HTML_HEADER + repeat_to_size("<div>", size),
    "stray end tags": lambda size: HTML_HEADER
    + b"<b>" * 500
    + repeat_to_size("</x>", size)
    + STYLE_SHEET,
    "implied end tags": lambda size: HTML_HEADER + b"<b>" * 500 + repeat_to_size("<td></td>", size),
    "styled tags": lambda size: HTML_HEADER + STYLE_SHEET + repeat_to_size("<p>", size),
    "inline styles": lambda size: HTML_HEADER
    + b"x"
    + repeat_to_size("<b style=top:1;top:1;top:1>", size)
    + STYLE_SHEET,
    "white space, then style elements": lambda size: HTML_HEADER
    + repeat_to_size(" ", size // 2)
    + repeat_to_size("<style>p{top:1}</style>", size // 2),
    "styles inside html tags": lambda size: HTML_HEADER
    + b"<html>" * 500
    + repeat_to_size("<style></style>", size),
    "a style sheet in each part": lambda size: make_multipart(
        HTML_HEADER + STYLE_SHEET + b"<div><p>" * 300, size
    ),
    "media rules": lambda size: HTML_HEADER
    + b"<style>"
    + repeat_to_size("@media(a){a{display:b}}", size),
    "character references": lambda size: HTML_HEADER
    + repeat_to_size("&CounterClockwiseContourIntegra", size),
    "links": lambda size: make_multipart(
        TEXT_HEADER + repeat_to_size("http://a.b/ www.é.com ", 60_000), size
    ),
    "symbols": lambda size: TEXT_HEADER + repeat_to_size("→", size),
    "symbols between spaces": lambda size: TEXT_HEADER + repeat_to_size("→ ", size),
    "combining marks": lambda size: TEXT_HEADER
    + repeat_to_size("a" + "\u0301\u0316" * 2000 + " ", size),
    "invisible characters": lambda size: TEXT_HEADER + repeat_to_size("\u200b", size),
    "one long Han word": lambda size: TEXT_HEADER + repeat_to_size("的", size),
    "Thai in each part": lambda size: make_multipart(TEXT_HEADER + repeat_to_size("ก", 5000), size),
    "over-long words": lambda size: TEXT_HEADER + repeat_to_size("é" * 100 + " ", size),
    "hidden symbols": lambda size: HTML_HEADER + b"<p hidden>" + repeat_to_size("→ ", size),
    "digits and signs": lambda size: TEXT_HEADER + repeat_to_size("$ - + ( ", size),
    "invalid UTF-8": lambda size: TEXT_HEADER + repeat_to_size(b"\xff\xc3", size),
    "a stateful charset": lambda size: b"Content-Type: text/plain; charset=iso-2022-jp\n\n"
    + repeat_to_size(b"\x1b$B\x1b(B", size),
}
