"""From a spec to one immutable model: variables with their laws and domains, and the evidence."""
