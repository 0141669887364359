"""One thin entry point per rule: read, call the library, write."""

import gc
import sys

# Until entry.run starts the job: looking for garbage slows its imports.
if " ".join(sys.orig_argv[1:3]).startswith(f"-m {__name__}."):
    gc.disable()
