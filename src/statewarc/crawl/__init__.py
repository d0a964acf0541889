"""The stages wired in order: visit one page, work one shift, run a crawl on this machine."""
