"""Transformations that disguise the words of a message, for the accuracy benchmark."""

import email
import html
import random
import re
from collections.abc import Callable

from harness import iterate_text_parts

Disguise = Callable[[str, random.Random], str]
# Matches markup, entities and addresses, which are kept, or else a word in group 1.
WORD_PATTERN = re.compile(
    r"<(?:style|script)\b.*?</(?:style|script)>|<[^>]*>|&#?\w+;|(?:https?://|www\.)[^\s<]+"
    r"|(?<![\w'.@-])([a-z]{4,20})(?![\w'@-]|\.\w)",
    re.DOTALL | re.IGNORECASE | re.ASCII,
)


def make_substitution(replacements: dict[str, str]) -> Disguise:
    """Returns a disguise that replaces one or two of a word's inner letters."""

    def substitute_letters(word: str, rng: random.Random) -> str:
        letters = list(word)
        indexes = [i for i in range(1, len(word) - 1) if word[i] in replacements]
        for index in rng.sample(indexes, min(len(indexes), rng.randint(1, 2))):
            letters[index] = rng.choice(replacements[word[index]])
        return "".join(letters)

    return substitute_letters


def add_foreign_mark(word: str, rng: random.Random) -> str:
    index = rng.randrange(1, len(word))
    return word[:index] + rng.choice("\u0730\u064e\u05b4\u0e31") + word[index:]


def split_across_cells(word: str, rng: random.Random) -> str:
    size = rng.randint(2, 3)
    cells = "".join(f"<td>{word[i : i + size]}</td>" for i in range(0, len(word), size))
    return f'<table cellpadding="0" cellspacing="0"><tr>{cells}</tr></table>'


DISGUISES: dict[str, Disguise] = {
    "none": lambda word, _: word,
    "spaces": lambda word, _: f" {' '.join(word)} ",
    "punctuation": lambda word, rng: rng.choice("._-*").join(word),
    "foreign marks": add_foreign_mark,
    "accents": make_substitution(
        {"a": "àáâäå", "e": "èéêë", "i": "ìíîï", "o": "òóôöø", "u": "ùúûü"}
    ),
    "look-alikes": make_substitution(
        {
            "a": "аɑα",
            "c": "сᴄ",
            "d": "ԁɗ",
            "e": "е",
            "i": "іɩ",
            "n": "ո",
            "o": "оοဝ",
            "p": "рρ",
        }
    ),
    "digits": make_substitution({"a": "4", "e": "3", "i": "1", "l": "1", "o": "0", "s": "5"}),
    "table cells": split_across_cells,
}


def disguise_message(raw_message: bytes, disguise: Disguise, rng: random.Random) -> bytes:
    """Applies `disguise` to every word of four or more letters in the text parts."""
    message = email.message_from_bytes(raw_message)
    for part, text in iterate_text_parts(message):
        subtype = part.get_content_subtype()
        if disguise is split_across_cells and subtype != "html":
            text, subtype = html.escape(text), "html"
        del part["Content-Transfer-Encoding"], part["Content-Type"]
        part["Content-Type"] = f"text/{subtype}"
        part.set_payload(
            WORD_PATTERN.sub(lambda match: disguise(match[1], rng) if match[1] else match[0], text),
            "utf-8",
        )
    return message.as_bytes()
