"""What the exports of tracing platforms share. A source turns its records into `nodes`, and a `Platform` counts them.

The nodes become the spans of `ae_adapters.sources.otel`, so tasks, gaps, attributes, labels and content follow one set of rules.
"""
