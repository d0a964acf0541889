"""One crawl on many machines. The only code that knows Temporal."""

from statewarc.model.errors import extra_needed

with extra_needed("cluster", "a crawl on many machines"):
    import temporalio  # noqa: F401
