"""The renderers of this build."""

RENDERERS = {
    "renderer.markdown@1": "One decision, for people",
    "renderer.json@1": "One decision, complete, for programs",
    "renderer.junit@1": "One decision as a test report, for CI",
    "renderer.frontier-markdown@1": "A study's decision record",
    "renderer.frontier-json@1": "A study, complete, for programs",
    "renderer.frontier-svg@1": "Cost against quality, and each bound against its limit",
}
