import hashlib
import itertools

import pytest

from alignd.scoring import english2 as rules
from alignd.scoring.english import english
from alignd.scoring.english2 import english2
from alignd_ops import error_counts
from tests.service.harness import shared

ALIKE = [
    ["ten am", "10 a.m.", "10am", "10:00 AM", "ten a m", "ten o'clock A.M."],
    ["at 3:05p.m. sharp", "at three oh five pm sharp"],
    ["US", "U.S.", "u s", "U. S."],
    ["in the US's interest", "in the U.S.'s interest", "IN THE US'S INTEREST"],
    ["doctor Lee", "Dr. Lee", "dr lee"],
    ["to St. Paul on Elm St. today", "to saint paul on elm street today"],
    ["kind of", "kinda"],
    ["'cause I'm goin' to get 'em", "because I am going to get them"],
    ["June third", "June 3", "Jun. 3rd", "3 June", "the third of June", "june the third", "june three"],
    ["December 31, 2019", "31 December 2019", "december thirty first twenty nineteen", "2019-12-31"],
    ["June 20, 2020", "june twentieth two thousand twenty"],
    ["a CEO I met", "a C.E.O. I met", "a c e o i met"],
    ["the FBI", "the f b i"],
    ["5km at 60 km/h", "five kilometres at sixty kilometers per hour"],
    ["1 kg, 21 kg and 1.1 kg", "one kilogram twenty one kilograms and one point one kilograms"],
    ["20°C", "twenty degrees Celsius"],
    ["Ms. Day waited 5 ms", "miss day waited five milliseconds"],
    ["O.K., etc.", "okay et cetera"],
]
UNLIKE = [
    ("us", "U.S."),
    ("tell us more", "tell US more"),
    ("June 2020", "June 20th"),
    ("June 21", "June 20"),
    ("one may go", "May first go"),
    ("the cause", "the because"),
    ("10 a.m.", "10 p.m."),
    ("I I think", "II think"),
    ("mm I see", "millimeters I see"),
]


@pytest.mark.parametrize("spellings", ALIKE, ids=lambda spellings: spellings[0])
def test_spellings_of_the_same_speech_agree(spellings):
    assert len(set(english2(spellings))) == 1, english2(spellings)


@pytest.mark.parametrize("pair", UNLIKE, ids=lambda pair: pair[0])
def test_different_speech_still_differs(pair):
    assert len(set(english2(pair))) == 2


def test_capitals_throughout_show_nothing():
    assert english2(["TELL US MORE"]) == ["tell us more"]


def test_different_numbers_never_merge(rng):
    values = {*range(130), *range(1890, 2110), *(int(10 ** rng.uniform(2, 15)) for _ in range(1500))}
    numbers = [*map(str, values), *{f"{rng.integers(40)}.{rng.integers(1, 10)}" for _ in range(200)}]
    for form in (
        "{}",
        "June {}",
        "{} June",
        "the {} of May",
        "{} March 2020",
        "{} km",
        "{}°C",
        "${}",
        "{} pm",
        "Q{} US",
    ):
        assert len(set(english2([form.format(number) for number in numbers]))) == len(numbers), form
    dates = [f"June {day}{year}" for day in range(1, 32) for year in ("", ", 1999", ", 2001", ", 2020", ", 2021")]
    times = [f"{h}:{m:02} {half}" for h, m, half in itertools.product(range(1, 13), range(60), ("am", "p.m."))]
    texts = [*dates, *times, *(f"June {year}" for year in range(1900, 2100))]
    assert len(set(english2(texts))) == len(texts)


def test_what_it_takes_from_the_shared_tables_never_changes():
    taken = repr([rules._WORDS, rules._UNITS, rules._MONTHS, english2(["St. Ann, Elm St, 1°, 2°C, 3°F"])])
    assert hashlib.sha256(taken.encode()).hexdigest()[:16] == "fca97ca06cfb96c8"


def test_no_system_has_more_errors_on_earnings_calls():
    folder = shared("wer/earnings21")
    paths = [path for path in sorted(folder.glob("*.raw.txt")) if ".ref." not in path.name]
    assert paths
    for path in paths:
        texts = [(folder / f"{path.name.split('.')[0]}.ref.raw.txt").read_text(), path.read_text()]
        old, new = (int(error_counts(*normalize(texts))[0, 1:].sum()) for normalize in (english, english2))
        assert new <= old, path.name


def test_the_route_takes_it(server):
    reply = server.ok(
        "wer", {"reference": "ten am, doctor Lee", "hypothesis": "10 a.m., Dr. Lee", "normalizer": "english@2"}
    )
    assert (reply["errors"], reply["settings"]["normalizer"]) == (0, "english@2")
