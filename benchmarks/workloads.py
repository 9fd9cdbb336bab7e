"""Model output to time, as (reasoning, content, calls)."""

import json

from tests.samples import INTEGER, PREFERENCES, TEXT, call, obj, tool

TOOLS = [
    tool("get_weather", obj({"city": TEXT, "days": INTEGER})),
    tool("write_file", obj({"path": TEXT, "content": TEXT})),
    PREFERENCES,
    *(tool(f"lookup_{n}", obj({"query": TEXT, "limit": INTEGER})) for n in range(17)),
]
MAIN = ("short turn", "long reasoning", "file write", "file write x10", "nested JSON", "parallel calls")
_WORDS = "the user wants a list of files so I should check each path first 然后 再 调用 工具 and then reply"


def workloads(rng):
    def prose(words):
        return " ".join(rng.choices(_WORDS.split(), k=words))

    def write(text):
        return prose(60), prose(10), [("write_file", {"path": "src/list.tsx", "content": text})]

    def page(lines):
        return "".join(f'  <li class="r{n}">{{ a < {n} ? "{prose(3)}" : b }}</li>\n' for n in range(lines))

    def weather(count):
        return [("get_weather", {"city": prose(2), "days": rng.randrange(9)}) for _ in range(count)]

    items = [
        {"prompt": prose(8), "choices": [prose(2) for _ in range(4)], "tag": prose(1)} for _ in range(12)
    ]
    return {
        "short turn": (prose(30), "", weather(1)),
        "long reasoning": (prose(4000), prose(300), []),
        "file write": write(page(100)),
        "file write x10": write(page(1000)),
        "nested JSON": (prose(60), "", [("collect_preferences", {"items": items})]),
        "parallel calls": (prose(30), "", weather(16)),
        "long answer": (prose(30), prose(2000), []),
        "CJK file": write("".join(rng.choices("模型调用工具然后写入文件，。\n", k=3000))),  # noqa: RUF001
        "markup file": write(
            "".join(rng.choices(["<a>", "</a>", "<br/>", "<<", "</", "<arg", "x\n"], k=1500))
        ),
    }


def on_the_wire(reasoning, content, calls):
    return f"{reasoning}</think>{content}" + "".join(call(*each) for each in calls)


def merge(fragments):
    """Join (index, name, argument text) fragments into (name, arguments) calls."""
    names, texts = {}, {}
    for index, name, text in fragments:
        names[index] = names.get(index) or name
        texts.setdefault(index, []).append(text or "")
    return [(names[index], json.loads("".join(parts))) for index, parts in texts.items()]
