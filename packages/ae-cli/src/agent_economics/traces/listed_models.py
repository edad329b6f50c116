"""Which entry of genai-prices a model's name stands for, at the host that served it."""

import re
from contextlib import suppress
from functools import cache

from genai_prices.data_snapshot import find_provider_by_id, get_snapshot
from genai_prices.types import ModelInfo, Provider

Listed = tuple[Provider, ModelInfo]

_BEDROCK = re.compile(r"(?:[a-z-]+\.)?(?:anthropic|amazon|meta|mistral|cohere|ai21|deepseek|qwen|openai)\.")
_PROMPTFOO = re.compile(r"^([a-z]+):(?:(?:chat|messages|responses|completion|converse):)?")  # openai:chat:gpt-4o
_CLIENT = re.compile(r"^(?:(?:openai|anthropic|google|mistral)/(?=(?:azure|vertex|bedrock)/)|openai-api/)")
"""Inspect AI puts the client before the host, as in `openai/azure/gpt-4o`."""
_SPELLINGS = {
    "az": "azure",
    "azure_ai": "azure",
    "azureai": "azure",
    "fireworks_ai": "fireworks",
    "github": "github-copilot",
    "grok": "x-ai",
    "models": "google",
    "togetherai": "together",
    "x_ai": "x-ai",
}
_LOCAL = re.compile(
    r"ollama(?:chat)?|oss|(?:hosted)?vllm|lmstudio|llamacpp(?:python)?|llamafile|localai|sglang|mlx|gpt4all|oobabooga"
    r"|lemonade|dockermodelrunner|xinference|triton"
)
"""Programs that run a model on the user's own machines, where no host's price holds."""
_OLLAMA_TAG = re.compile(r"(?i):(?:latest|e?\d+(?:\.\d+)?b)(?:-[\w.-]+)?$")
_PROTOCOLS = frozenset({"openai", "anthropic"})
"""Their clients write these names whichever host they call."""
_SOLE_MAKERS = frozenset({"openai", "anthropic", "google", "x-ai"})
"""Hosts resell the closed models of these makers, so the maker's price stands in for one that a host does not list."""


@cache
def find_model(model: str, host: str = "") -> Listed | None:
    """The entry at the host, or else by the name alone. An open model never takes the price of another host."""
    if _is_local(model, host):
        return None
    name = model.removeprefix(f"{host}/") if host else model
    seller = _seller(host)
    if seller is None or seller.id in _PROTOCOLS:  # the host may be a framework, or only the client's maker
        return _by_name(name) or (_at(seller, name) if seller else None)
    if found := _at(seller, model) or _at(seller, name):
        return found
    found = _by_name(name)
    if found is None or found[0] is seller:
        return found
    is_open = found[0].id not in _SOLE_MAKERS or found[1].id.startswith(("gpt-oss", "gemma"))
    return None if is_open else found


def _is_local(model: str, host: str) -> bool:
    return bool(_LOCAL.fullmatch(re.sub(r"[-_. ]", "", host.lower())) or _OLLAMA_TAG.search(model))


def _by_name(model: str) -> Listed | None:
    if model.startswith(("ft:", "accounts/fireworks/")):
        return _at(_seller("openai" if model.startswith("ft:") else "fireworks"), model)
    if model.lower().startswith("glm-") and (found := _at(_seller("zai"), model)):
        return found
    router, _, name = _CLIENT.sub("", _PROMPTFOO.sub(r"\1/", model)).partition("/")
    if not name:
        router = "aws" if _BEDROCK.match(model) else "openai" if model.startswith("text-embedding-3") else ""
        return _at(_seller(router), model)
    seller = _seller(router)
    if seller is None and router.lower() == "litellm":
        return _by_name(name)
    return _at(seller, name) if seller else None


def _seller(host: str) -> Provider | None:
    """The first word decides if it can: `azure.ai.openai` is Azure, and `aws.bedrock` is AWS."""
    providers = get_snapshot().providers
    for word in filter(None, host.lower().split(".")):
        if provider := find_provider_by_id(providers, _SPELLINGS.get(word, word)):
            return provider
    return None


def _at(seller: Provider | None, name: str) -> Listed | None:
    with suppress(LookupError):
        return get_snapshot().find_provider_model(name, seller, None, None)
    return None
