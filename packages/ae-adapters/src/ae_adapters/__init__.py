"""Readers that turn exported files into evidence.

The names in `__all__` are the public interface. The modules serve the sibling packages and may change.
"""

from ae_adapters.io.options import ReadOptions
from ae_adapters.store.bundles.loading import load_csv_bundle, load_normalized_json_bundle, save_bundle
from ae_adapters.store.equivalence import assert_equivalent
from ae_adapters.store.studies.task_manifest import save_task_manifest

__all__ = [
    "ReadOptions",
    "assert_equivalent",
    "load_csv_bundle",
    "load_normalized_json_bundle",
    "save_bundle",
    "save_task_manifest",
]
