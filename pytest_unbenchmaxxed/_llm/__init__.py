"""The only code that speaks to model servers."""

from pytest_unbenchmaxxed._llm.client import Client
from pytest_unbenchmaxxed._llm.endpoints import EFFORTS, Endpoint, Endpoints, Model, Prices
from pytest_unbenchmaxxed._llm.families import model_family
from pytest_unbenchmaxxed._llm.options import RequestOptions

__all__ = ["EFFORTS", "Client", "Endpoint", "Endpoints", "Model", "Prices", "RequestOptions", "model_family"]
