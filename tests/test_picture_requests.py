"""A message with pictures, as each API receives it."""

import asyncio
from base64 import b64encode

import pytest
from openai.types.chat import ChatCompletionContentPartParam
from openai.types.responses.response_input_message_content_list_param import ResponseInputContentParam
from pydantic import TypeAdapter

from skillvigil.llm import Client, Endpoint, Request

PICTURES = {"image/png": b"\x89PNG first", "image/jpeg": b"\xff\xd8\xff second"}
SDK_PARTS = {"chat": ChatCompletionContentPartParam, "responses": ResponseInputContentParam}


@pytest.mark.parametrize("api", SDK_PARTS)
def test_parts_arrive_in_order_and_in_the_shape_that_the_sdk_declares(model, api):
    parts = [{"type": "text", "text": "What colour is the ball?"}]
    for media_type, data in PICTURES.items():
        url = f"data:{media_type};base64,{b64encode(data).decode()}"
        parts += [{"type": "text", "text": media_type}, {"type": "image_url", "image_url": {"url": url}}]
    messages = [{"role": "system", "content": "Look."}, {"role": "user", "content": parts}]
    model.judge = "Red."

    async def ask():
        client = Client(Endpoint(model.url, api=api))
        try:
            return await client.complete("any", Request("judge", messages))
        finally:
            await client.close()

    assert asyncio.run(ask()).text == "Red."
    (asked,) = model.requests
    sent = asked.messages[1]["content"]
    # Validation drops a key that the SDK does not know.
    assert TypeAdapter(list[SDK_PARTS[api]]).validate_python(sent) == sent
    assert ["image_url" in part for part in sent] == [False, False, True, False, True]
    assert asked.pictures == list(PICTURES.values())
    assert asked.text == "Look.\nWhat colour is the ball?\nimage/png\nimage/jpeg"
