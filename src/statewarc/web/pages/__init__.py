"""One function for each page: it gathers the facts, and names the template that shows them."""
