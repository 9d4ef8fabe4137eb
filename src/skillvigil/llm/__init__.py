"""The client for models served over the OpenAI API."""

from skillvigil.llm.client import OPENAI_URL, Client, Endpoint, check_health
from skillvigil.llm.types import ChatMessage, Model, ProviderError, Reply, Request, Tool, ToolCall

__all__ = [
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
