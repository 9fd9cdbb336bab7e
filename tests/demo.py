"""The `collect_preferences` request, through real vLLM with the plugin and a scripted model."""

import json
import re

import openai

from tests.rig.model import model_folder, template
from tests.rig.serve import Server
from tests.samples import PREFERENCES, call

ITEM = {"prompt": "Beach or mountains?", "tag": "place", "choices": ["Beach", "Mountains"]}


def ask(server, item):
    output = "I should ask first.</think>" + call("collect_preferences", {"items": [item]})
    mark = server.script(output, check_grammar=True)
    response = openai.OpenAI(base_url=f"{server.url}/v1", api_key="none").chat.completions.create(
        model="glm", messages=[{"role": "user", "content": f"Plan my trip. {mark}"}], tools=[PREFERENCES]
    )
    return output, response.choices[0].message, server.seen(mark)


def show(server):
    def key_order(text):
        return ", ".join(re.findall(r'"(prompt|choices|tag)": \{', text))

    output, message, seen = ask(server, ITEM)
    print("\n1. The prompt shows required keys first.")
    print(f"   The client sent:  {key_order(json.dumps(PREFERENCES))}")
    print(f"   The model sees:   {key_order(seen['prompt'])}")
    print("   " + next(line for line in seen["prompt"].splitlines() if "collect_preferences" in line))

    function = message.tool_calls[0].function
    print(
        f"\n2. The call is parsed.\n   Scripted output:  {output}\n   Reasoning:        {message.reasoning}"
    )
    print(f"   Call:             {function.name}({function.arguments})")
    print(f"   vLLM's mask:      {'allows it' if seen['grammar']['accepted'] else 'refuses it'}")

    output, _, seen = ask(server, {key: value for key, value in ITEM.items() if key != "tag"})
    verdict = seen["grammar"]
    outcome = (
        "allows it"
        if verdict["accepted"]
        else f"refuses {verdict['token']!r} after ...{verdict['before'][-30:]}"
    )
    print("\n3. The grammar stops a call without `tag`.")
    print(f"   Scripted output:  {output}\n   vLLM's mask:      {outcome}")


if __name__ == "__main__":
    print(
        "Starting vLLM with --tool-call-parser glm47. The server is real; the model is scripted.", flush=True
    )
    with Server(model_folder(template("4.7")), ["--tool-call-parser", "glm47"]) as running:
        show(running)
