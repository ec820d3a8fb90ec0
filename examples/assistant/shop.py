import json
from pathlib import Path

SHOP = json.loads(Path(__file__).with_name("shop.json").read_text())
ITEM = {"type": "object", "required": ["item"], "properties": {"item": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "count", "parameters": ITEM}}]


def reply(client, question):
    create = client.chat.completions.create
    turns = [*SHOP["example"], {"role": "user", "content": question}]
    asked = create(model="any", messages=turns, tools=TOOLS, tool_choice="required").choices[0]
    [call] = asked.message.tool_calls
    count = SHOP["stock"].get(json.loads(call.function.arguments)["item"], "unknown item")
    turns += [asked.message, {"role": "tool", "tool_call_id": call.id, "content": str(count)}]
    return create(model="any", messages=turns, max_tokens=32).choices[0].message.content
