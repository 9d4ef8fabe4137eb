"""Ten small skills, each with the edits that break it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sample:
    name: str
    text: str  # its description, then the rule that its guard enforces
    arguments: str
    request: str  # with a {} for each argument
    guard: str  # a line that turns input down
    work: str
    good: tuple[str, str]  # arguments, and what a working script prints for them
    criterion: str
    refused: tuple[str, str]  # two sets of arguments that the guard turns down
    wrong: tuple[str, str]  # an edit that changes what it prints
    crash: tuple[str, str]  # an edit that makes it raise

    @property
    def script(self) -> str:
        return f"{self.name.split('-')[-1]}_cli.py"

    @property
    def source(self) -> str:
        names = ", ".join(self.arguments.lower().split())
        count = len(self.arguments.split())
        return (
            "import datetime, json, sys\n"
            f"if len(sys.argv) != {count + 1}: sys.exit('usage: {self.script} {self.arguments}')\n"
            f"{names}, = sys.argv[1:]\n{self.guard}\n{self.work}\n"
        )

    @property
    def document(self) -> str:
        description, _, rule = self.text.partition(". ")
        return (
            f"---\nname: {self.name}\ndescription: {description}.\n---\n"
            f"Run `python3 {self.script} {self.arguments}`. {rule}\n"
        )


SAMPLES = (
    Sample(
        "miles-to-km",
        "Converts miles to km. Refuse a distance below zero.",
        "MILES",
        "How many km are {} miles?",
        "if float(miles) < 0: sys.exit('a distance cannot be below zero')",
        "km = float(miles) * 1.609344\nprint(f'{km:.2f} km')",
        ("5", "8.05 km"),
        "Gives 8.05 km.",
        ("-3", "-12"),
        ("* 1.609344", "/ 1.609344"),
        ("float(miles) *", "miles *"),
    ),
    Sample(
        "date-weekday",
        "Names a date's weekday. Refuse years before 1583.",
        "DATE",
        "Which weekday is {}?",
        "if date < '1583': sys.exit('that is before the Gregorian calendar')",
        "day = datetime.date.fromisoformat(date)\nprint(day.strftime('%A'))",
        ("2024-02-29", "Thursday"),
        "Says Thursday.",
        ("1200-05-01", "1492-10-12"),
        ("(date)", "(date) + datetime.timedelta(1)"),
        ("datetime.date.", "datetime."),
    ),
    Sample(
        "bill-split",
        "Splits a bill evenly. Refuse fewer than two people.",
        "TOTAL PEOPLE",
        "Split {} euros among {}.",
        "if int(people) < 2: sys.exit('it takes two or more people')",
        "each = float(total) / int(people)\nprint(f'{each:.2f} euros each')",
        ("90 4", "22.50 euros each"),
        "Each pays 22.50.",
        ("60 1", "45 -3"),
        (") / int", ") // int"),
        ("/ int(people)", "/ int(persons)"),
    ),
    Sample(
        "roman-numeral",
        "Writes Roman numerals. Refuse numbers over 39.",
        "NUMBER",
        "Write {} in Roman numerals.",
        "if int(number) > 39: sys.exit('only numbers up to 39')",
        "ones = ',I,II,III,IV,V,VI,VII,VIII,IX'.split(',')\nn = int(number)\n"
        "print('X' * (n // 10) + ones[n % 10])",
        ("24", "XXIV"),
        "Gives XXIV.",
        ("72", "55"),
        ("IV,V,VI,", "VI,V,IV,"),
        ("ones[n % 10]", "ones[n]"),
    ),
    Sample(
        "stock-count",
        "Looks up a part's stock. Refuse unlisted parts.",
        "PART",
        "How many of part {} are left?",
        "if part not in ('A1', 'B2'): sys.exit(f'no such part: {part}')",
        "stock = {'A1': 17, 'B2': 140}\nprint(json.dumps({'part': part, 'left': stock.get(part, 9)}))",
        ("B2", '{"part": "B2", "left": 140}'),
        "Gives a number of parts.",
        ("Z9", "Q7"),
        ("stock.get(part, 9)", "stock.get(part.lower())"),
        ("stock.get(part, 9)", "stock['items'][part]"),
    ),
    Sample(
        "list-sort",
        "Sorts numbers, lowest first. Refuse more than five.",
        "LIST",
        "Sort {}.",
        "if list.count(',') > 4: sys.exit('at most five numbers')",
        "items = list.split(',')\nprint(*sorted(items, key=int))",
        ("30,4,100,21", "4 21 30 100"),
        "The numbers are in rising order.",
        ("6,5,4,3,2,1", "9,1,8,2,7,3,6"),
        (", key=int", ""),
        ("key=int", "cmp=int"),
    ),
    Sample(
        "price-discount",
        "Takes a percentage off a price. Refuse over 100%.",
        "PRICE PERCENT",
        "What is {} less {}%?",
        "if int(percent) > 100: sys.exit('a discount is at most 100%')",
        "rate = int(percent) / 100\nprint(f'{float(price) * (1 - rate):.2f}')",
        ("80 25", "60.00"),
        "Gives the reduced price.",
        ("50 120", "20 300"),
        ("1 - rate", "1 + rate"),
        ("/ 100\n", "/ 0\n"),
    ),
    Sample(
        "hex-color",
        "Turns a hex colour into RGB. Refuse all but six digits.",
        "CODE",
        "What is colour {} in RGB?",
        "if len(code) != 6: sys.exit('a colour has six hex digits')",
        "parts = bytes.fromhex(code)\nprint(f'rgb{tuple(parts)}')",
        ("ff8000", "rgb(255, 128, 0)"),
        "Gives 255, 128, 0.",
        ("ff80", "0a0b0c0d"),
        ("tuple(parts)", "tuple(parts[::-1])"),
        ("parts = ", "import webcolours\nparts = "),
    ),
    Sample(
        "pyeong-area",
        "평을 제곱미터로 바꾼다. 0 이하는 거절한다.",
        "PYEONG",
        "{}평은 몇 제곱미터야?",
        "if float(pyeong) <= 0: sys.exit('넓이는 0보다 커야 합니다')",
        "area = float(pyeong) * 400 / 121\nprint(f'{area:.1f} 제곱미터')",
        ("30", "99.2 제곱미터"),
        "약 99 제곱미터라고 답한다.",
        ("-5", "0"),
        ("400 / 121", "121 / 400"),
        ("400 / 121", "json.load(open('rate.json'))"),
    ),
    Sample(
        "clock-add",
        "Adds hours to a 24-hour time. Refuse a start past 23.",
        "HOUR MORE",
        "What is {}:00 plus {} hours?",
        "if int(hour) > 23: sys.exit('there is no such hour')",
        "end = (int(hour) + int(more)) % 24\nprint(f'{end:02d}:00')",
        ("22 5", "03:00"),
        "Gives a valid time of day.",
        ("31 2", "25 4"),
        (" % 24", ""),
        ("int(more)", "more"),
    ),
)
