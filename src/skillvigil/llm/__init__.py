"""The client for models served over the OpenAI API."""

from skillvigil.llm.client import HEALTH_PROMPT, Client, check_health
from skillvigil.llm.endpoint import OPENAI_URL, Endpoint
from skillvigil.llm.types import ChatMessage, Model, ProviderError, Reply, Request, Tool, ToolCall

__all__ = [
    "HEALTH_PROMPT",
    "OPENAI_URL",
    "ChatMessage",
    "Client",
    "Endpoint",
    "Model",
    "ProviderError",
    "Reply",
    "Request",
    "Tool",
    "ToolCall",
    "check_health",
]
