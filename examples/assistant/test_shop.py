import openai
import pytest
from shop import SHOP, reply


@pytest.mark.gigachad("stock")
@pytest.mark.parametrize("item", SHOP["stock"])
def test_reply(item, llm, grade):
    client = openai.OpenAI(base_url=llm.base_url, api_key=llm.api_key)
    answer = reply(client, f"How many {item} do we have?")
    grade(answer, expected=SHOP["stock"][item], scorer="contains")
