"""Reaching Temporal."""

from collections.abc import Iterator
from contextlib import contextmanager

from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.envconfig import ClientConfig
from temporalio.service import RPCError, RPCStatusCode

from statewarc.catalog.postgres import database_of
from statewarc.cluster.messages import crawl_id
from statewarc.model.errors import UnavailableError


async def connect(address: str) -> Client:
    """The namespace, TLS and the API key come from Temporal's own variables and profiles, as for its other tools."""
    with errors_explained(address, RuntimeError, ValueError):
        config = ClientConfig.load_client_connect_config()
        config["target_host"] = address
        return await Client.connect(**config)


def queue_for(catalog_url: str) -> str:
    """The workers of different databases can share a namespace."""
    return f"statewarc/{database_of(catalog_url)}"


async def is_running(temporal: Client, collection: str) -> bool:
    try:
        description = await temporal.get_workflow_handle(crawl_id(collection)).describe()
    except RPCError as error:
        if error.status is RPCStatusCode.NOT_FOUND:
            return False
        raise
    return description.status in (WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.CONTINUED_AS_NEW)


@contextmanager
def errors_explained(address: str, *others: type[Exception]) -> Iterator[None]:
    kinds: tuple[type[Exception], ...] = (RPCError, *others)
    try:
        yield
    except kinds as error:
        remedy = "check the address, TEMPORAL_NAMESPACE, TEMPORAL_TLS and TEMPORAL_API_KEY"
        raise UnavailableError(f"cannot use Temporal at {address}: {str(error)[:200]}; {remedy}") from error
