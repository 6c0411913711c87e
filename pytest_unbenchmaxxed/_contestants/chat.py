"""A model behind a chat-completions API."""

from pytest_unbenchmaxxed._contestants.contestant import Contestant, Question
from pytest_unbenchmaxxed._contestants.conversation import CutShort
from pytest_unbenchmaxxed._llm import Model, RequestOptions
from pytest_unbenchmaxxed._records import Answer, Identity, Submission
from pytest_unbenchmaxxed._seeds import derive

# Not the package's version: saved answers stay good until the way of asking changes.
API_VERSION = "1"


def identify(
    label: str,
    model: Model,
    options: RequestOptions,
    *,
    harness: str = "api",
    version: str = API_VERSION,
    tool_access: str = "none",
    notes: tuple[str, ...] = (),
    settings: object = None,
) -> Identity:
    """The id covers whatever could change an answer, and needs neither key nor network."""
    endpoint = model.endpoint
    routing = (options.provider, options.allow_data_collection) if endpoint.dialect == "openrouter" else None
    if routing and options.provider:
        notes += (f"provider pinned to {', '.join(options.provider)}",)
    if routing and options.allow_data_collection:
        notes += ("data collection allowed",)
    asked = (
        endpoint.url,
        endpoint.dialect,
        model.name,
        model.effort,
        options.max_tokens,
        options.temperature,
    )
    return Identity(
        id=derive(asked, routing, harness, version, settings)[:16],
        label=label,
        model=model.name,
        endpoint=endpoint.name,
        effort=model.effort,
        harness=harness,
        harness_version=version,
        tool_access=tool_access,
        family=model.family,
        notes=notes,
    )


class ChatModel(Contestant):
    model: Model

    def __init__(self, identity: Identity, model: Model) -> None:
        self.identity = identity
        self.model = model

    def answer(self, question: Question) -> Submission:
        conversation = question.converse(self.model)
        try:
            answer = question.category.pose(question.task, conversation, question.sandbox)
        except CutShort:
            answer = Answer(text=conversation.replies[-1].text)
        cut = next((reply.cut for reply in conversation.replies if reply.cut), None)
        return Submission(answer=answer, cut=cut, usage=conversation.usage)
