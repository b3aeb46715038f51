"""A normaliser's name stands for these results for good."""

import numpy as np
import pytest

from alignd.scoring.basic import basic
from alignd.scoring.english import english

BASIC = {
    "Hello, World!": "hello world",
    "“Don’t,” she said — 'no'.": "don't she said no",
    "we're were well-known and/or": "we're were well known and or",
    "3.5, 1,000 at 10:30; -5 .5 5-6 5%-6% a...5": "3.5 1,000 at 10:30 -5 .5 5 6 5% 6% a 5",
    """-.5 a-.5 f(-5) f(x)-5 5'-6" "a"-5 "5%"-6 "...5 是“-5”度""": "-.5 a 5 f -5 f x 5 5 6 a 5 5% 6 5 是-5度",
    "$5 + 5% R&D <unk> [noise]": "$5 + 5% r&d <unk> noise",
    "¿Qué? STRASSE Straße ΟΔΟΣ οδος İzmir": "qué strasse strasse οδοσ οδοσ izmir",
    "दिन। مَرْحَبًا، обовʼязки col·lega Ինչո՞ւ": "दिन مَرْحَبًا обов'язки col·lega ինչու",
    "「你好，世界！」OK。コーヒー・ゼリー": "你好世界okコーヒーゼリー",
    "a\nb\0 😀": "a b\0 😀",
    "...": "",
    "": "",
}


def words(texts):
    return [" ".join(text.split()) for text in texts]


def test_basic():
    assert words(basic(list(BASIC))) == [words(basic([text]))[0] for text in BASIC] == list(BASIC.values())


@pytest.mark.parametrize("normalizer", [basic, english])
@pytest.mark.parametrize("number", ["-5", ".5", "-.5", "-1,000.25"])
def test_a_number_keeps_its_sign_within_quotes_and_brackets(normalizer, number):
    marks = ['""', "''", "“”", "‘’", "„“", "«»", "»«", "()", "[]", "{}", "「」", '("")', "\"''\""]
    enclosed = [pair[: len(pair) // 2] + number + pair[len(pair) // 2 :] for pair in marks]
    plain, unsigned = words(normalizer([number, number.lstrip("-.")]))
    assert plain != unsigned and words(normalizer(enclosed)) == [plain] * len(marks)
    assert words(normalizer([f"so, {text}." for text in enclosed])) == [f"so {plain}"] * len(marks)


@pytest.mark.parametrize(
    "forms",
    [
        "do not | don’t | Don't",
        "can not | cannot | can't",
        "i will not i should not have | I won't, I shouldn't've",
        "it is john's he has been we had better i would | It's John's. He's been. We'd better. I'd",
        "thirty six | 36 | Thirty-six",
        "one dollar fifty cents | $1.50 | one dollar and fifty cents",
        "fifty cents | $0.50 | 50¢",
        "two pounds one penny | £2.01",
        "two point five million euros | €2.5 million | €2.5m",
        "one million dollars | a million dollars | $1,000,000 | $1 million",
        "one hundred five | 105 | a hundred and five",
        "two thousand five hundred | 2,500 | twenty-five hundred",
        "one hundred fifty thousand | one hundred and fifty thousand | 150000",
        "nineteen eighty four | 1984 | one thousand nine hundred and eighty-four",
        "nineteen oh five | 1905",
        "two thousand five hundred | 25 hundred",
        "one billion five hundred million dollars | $1,500 million | fifteen hundred million dollars",
        "one hundred first | 101st | one hundred and first",
        "twenty twenty | 2020 | two thousand and twenty",
        "two thousand five | 2005",
        "the nineteen nineties | the 1990s | the 1990's",
        "twenty first twelfth fortieth | 21st, 12th, 40th",
        "minus zero point zero five percent | -0.05% | minus zero point zero five per cent",
        "ten oh five ten thirty | 10:05 10:30",
        "q three covid nineteen zero zero seven | Q3 COVID-19 007",
        "between one hundred and two hundred | between 100 and 200",
        "one thousand and two thousand | 1000 and 2000",
        "mister smith okay r and d | Mr. Smith, OK? R&D",
        "so yes | Um, so, uh… hmm, yes",
        "uhhuh mhm | Uh-huh. Mm-hmm.",
        "cafe | Café",
        "color colors neighborhood's favorite | colour colours neighbourhood's favourite",
        "center centered kilometers | centre centred kilometres",
        "organize amortization analyzed | organise amortisation analysed",
        "traveled defense catalog gray anemia maneuvers | travelled defence catalogue grey anaemia manoeuvres",
    ],
)
def test_english_gives_one_form(forms):
    texts = forms.split(" | ")
    assert english(texts) == [texts[0]] * len(texts)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the cause of death", None),
        ("Oh, no", "oh no"),
        ("ten, twenty", "ten twenty"),
        ("""5'-6" and "a"-5 (b)-5""", "five six and a five b five"),
        ("5 mm", "five mm"),
        ("two thousand, twenty of them", "two thousand twenty of them"),
        ("one one two a second point of the ER", "one one two a second point of the er"),
        ("(not) the [last] St. Gen", "not the last st gen"),
        ("a hundredth of hundreds and thousands", None),
        ("your four hour tour advertises otherwise promising exercises", None),
        ("crises analyses cheque tyre called filled ogre acre", None),
        ("दिन दान", None),
    ],
)
def test_english_changes_merges_and_loses_no_word(text, expected):
    assert english([text]) == [expected or text]


def test_english_keeps_numbers_apart_and_is_stable():
    rng = np.random.default_rng(0)
    values = [*range(3000), *{int(10**power) for power in rng.uniform(4, 18, 2000)}]
    spelt = english(list(map(str, values)))
    assert len(set(spelt)) == len(values)
    assert english(spelt) == spelt


def test_english_takes_any_text():
    rng = np.random.default_rng(0)
    pieces = [
        *"019,.:$£¢%-' ",
        " ",
        " a ",
        " and ",
        " hundred ",
        " twenty ",
        " five ",
        " trillion ",
        "th",
        "s",
        "9" * 5000,
    ]
    for text in english(["".join(rng.choice(pieces, 8)) for _ in range(1500)]):
        assert not any(map(str.isdigit, text))
