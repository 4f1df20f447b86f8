"""Generates Chinese sentences with their English translations. The text is made up by rule, not written by people.

The two sides differ as the languages do: Chinese puts time and place before the verb and marks no person or tense on
it, and English inverts its questions and needs `do` for them and for negation.
"""

import random
from collections.abc import Iterator
from typing import Literal, NamedTuple

Tense = Literal["present", "past", "future", "progressive"]


class Phrase(NamedTuple):
    chinese: str
    english: str


class Subject(NamedTuple):
    chinese: str
    english: str
    be: str


class Verb(NamedTuple):
    chinese: str
    forms: str  # Base, third person, past and, for an action, the -ing form.
    objects: list[Phrase]


def _phrases(listed: str) -> list[Phrase]:
    return [Phrase(*entry.strip().split(" ", 1)) for entry in listed.split(",")]


_PEOPLE = "老师 teacher, 朋友 friend, 妈妈 mother, 爸爸 father, 医生 doctor, 同事 colleague, 邻居 neighbour"
_OWNERS = _phrases("我的 my, 你的 your, 他的 his, 她的 her, 我们的 our")
_PRONOUNS = [
    Subject("我", "I", "am"),
    *(Subject(*phrase, "are") for phrase in _phrases("你 you, 我们 we, 他们 they")),
    *(Subject(*phrase, "is") for phrase in _phrases("他 he, 她 she")),
]
_OTHERS = [
    Subject(owner.chinese + person.chinese, f"{owner.english} {person.english}", "is")
    for owner in _OWNERS
    for person in _phrases(_PEOPLE)
]
_FIELDS = _phrases("机器学习 machine learning, 数学 mathematics, 历史 history, 音乐 music, 中文 Chinese, 英语 English")
_FOODS = _phrases("米饭 rice, 面条 noodles, 饺子 dumplings, 苹果 apples, 面包 bread, 鱼 fish")
_DRINKS = _phrases("茶 tea, 咖啡 coffee, 水 water, 牛奶 milk")
_TEXTS = _phrases("小说 novels, 诗 poems, 报告 reports, 故事 stories")
_THINGS = _phrases("花 flowers, 衣服 clothes, 电脑 computers, 自行车 bicycles")
_FEELINGS = [
    Verb("爱", "love loves loved", _FIELDS + _FOODS + _DRINKS),
    Verb("喜欢", "like likes liked", _FIELDS + _FOODS + _DRINKS + _TEXTS + _THINGS),
    Verb("需要", "need needs needed", _FOODS + _DRINKS + _THINGS),
]
_ACTIONS = [
    Verb("吃", "eat eats ate eating", _FOODS),
    Verb("喝", "drink drinks drank drinking", _DRINKS),
    Verb("读", "read reads read reading", _TEXTS),
    Verb("写", "write writes wrote writing", _TEXTS),
    Verb("买", "buy buys bought buying", _FOODS + _DRINKS + _THINGS),
    Verb("卖", "sell sells sold selling", _FOODS + _DRINKS + _THINGS),
    Verb("研究", "study studies studied studying", _FIELDS),
    Verb("教", "teach teaches taught teaching", _FIELDS),
]
_PLACES = _phrases("在家 at home, 在学校 at school, 在北京 in Beijing, 在上海 in Shanghai, 在公园 in the park")
_TIMES: dict[Tense, list[Phrase]] = {
    "present": _phrases("每天 every day, 每个周末 every weekend"),
    "past": _phrases("昨天 yesterday, 上周 last week, 去年 last year"),
    "future": _phrases("明天 tomorrow, 下周 next week, 明年 next year"),
    "progressive": _phrases("现在 now"),
}
# What goes before the verb: in an affirmative sentence, and in a negative one.
_MARKERS: dict[Tense, tuple[str, str]] = {
    "present": ("", "不"),
    "past": ("", "没有"),
    "future": ("会", "不会"),
    "progressive": ("正在", "没在"),
}
_NOTHING = Phrase("", "")


def sentences(seed: int) -> Iterator[Phrase]:
    """Yields random sentence pairs without end. The same pair may come again."""
    rng = random.Random(seed)
    while True:
        subject = rng.choice(_PRONOUNS if rng.random() < 0.5 else _OTHERS)
        is_action = rng.random() < 0.75
        verb = rng.choice(_ACTIONS if is_action else _FEELINGS)
        tense = rng.choice(list(_TIMES)) if is_action else "present"
        time = rng.choice(_TIMES[tense]) if is_action and rng.random() < 0.7 else _NOTHING
        place = rng.choice(_PLACES) if is_action and tense != "progressive" and rng.random() < 0.5 else _NOTHING
        mood = rng.choice(["statement", "statement", "negation", "question"])
        thing = rng.choice(verb.objects)

        aspect = "了" if tense == "past" and mood != "negation" else ""
        marker = _MARKERS[tense][mood == "negation"]
        chinese = subject.chinese + time.chinese + marker + place.chinese + verb.chinese + aspect + thing.chinese
        chinese += "吗" if mood == "question" else ""
        chinese += ("？" if mood == "question" else "。") if rng.random() < 0.7 else ""  # People often leave it off.

        words = [*_english_clause(subject, verb, tense, mood), thing.english, place.english, time.english]
        english = " ".join(filter(None, words)) + ("?" if mood == "question" else ".")
        yield Phrase(chinese, english[0].upper() + english[1:])


def _english_clause(subject: Subject, verb: Verb, tense: Tense, mood: str) -> list[str]:
    base, third, past, *participle = verb.forms.split()
    is_third = subject.be == "is"
    if mood == "statement" and tense in ("present", "past"):
        return [subject.english, past if tense == "past" else third if is_third else base]
    auxiliary = {"present": "does" if is_third else "do", "past": "did", "future": "will"}.get(tense, subject.be)
    main = participle[0] if tense == "progressive" else base
    if mood == "question":
        return [auxiliary, subject.english, main]
    return [subject.english, auxiliary, "not" if mood == "negation" else "", main]
