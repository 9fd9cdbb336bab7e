"""The `collect_preferences` request through real vLLM, with and without the plugin, and a scripted model."""

import json
import re

import openai

from tests.rig.model import model_folder, template
from tests.rig.serve import NO_PLUGINS, Server, stock_flags
from tests.samples import PREFERENCES, call

ITEM_WITHOUT_TAG = {"prompt": "Beach or hills?", "choices": ["Beach", "Hills"]}
ITEM = {**ITEM_WITHOUT_TAG, "tag": "place"}


def key_order(text):
    return ", ".join(re.findall(r'"(prompt|choices|tag)": \{', text))


def ask(server, item):
    """The key order in the prompt, and what becomes of a call with this item."""
    output = "I should ask first.</think>" + call("collect_preferences", {"items": [item]})
    mark = server.script(output, check_grammar=True)
    response = openai.OpenAI(base_url=f"{server.url}/v1", api_key="none").chat.completions.create(
        model="glm", messages=[{"role": "user", "content": f"Plan my trip. {mark}"}], tools=[PREFERENCES]
    )
    seen = server.seen(mark)
    verdict = seen["grammar"]
    if verdict and not verdict["accepted"]:
        outcome = f"the mask refuses {verdict['token']!r} after ...{verdict['before'][-30:]}"
    else:
        outcome = f"the client gets {response.choices[0].message.tool_calls[0].function.arguments}"
    return key_order(seen["prompt"]), outcome


def show(stock, plugin):
    print(f"\nThe tool lists {key_order(json.dumps(PREFERENCES))}, and requires prompt and tag.")
    for name, server in ("Stock", stock), ("With the plugin", plugin):
        order, of_right_call = ask(server, ITEM)
        print(f"\n{name}")
        print(f"  The model is shown:     {order}")
        print(f"  If it writes them all:  {of_right_call}")
        print(f"  If it forgets the tag:  {ask(server, ITEM_WITHOUT_TAG)[1]}")


if __name__ == "__main__":
    print("Starting vLLM twice. The servers are real; the model is scripted.", flush=True)
    model = model_folder(template("4.7"))
    with (
        Server(model, stock_flags(), env=NO_PLUGINS) as stock,
        Server(model, ["--tool-call-parser", "glm47"]) as plugin,
    ):
        show(stock, plugin)
