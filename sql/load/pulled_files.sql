select
    source,
    bytes,
    modified_ns
from pulled_files;
