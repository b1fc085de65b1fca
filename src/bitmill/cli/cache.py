"""`bitmill cache`."""

import os

from bitmill.cli.arguments import Arguments, Command, switch
from bitmill.errors import TransferError, printable_path
from bitmill.runtime.cache.entries import Cache, cache_folder, size_limit, unfitness


def execute(arguments: Arguments) -> None:
    """Describe the cache, after emptying it if that is asked for."""
    folder = cache_folder()
    if not folder:
        raise TransferError("there is no cache, since the home folder is not known: set BITMILL_CACHE")
    cache, name = Cache(folder, size_limit()), printable_path(folder)
    reason = unfitness(folder) if os.path.lexists(folder) else ""
    if arguments.clear:
        if reason:
            raise TransferError(f"cannot clear {name}: {reason}")
        cache.clear()
    sizes = cache.sizes()
    print(f"Folder:  {name}" + (f" (not used: {reason})" if reason else ""))
    print(f"Entries: {len(sizes):,}")
    print(f"Size:    {sum(sizes) / (1 << 20):,.1f} of {cache.limit >> 20:,} MiB")


COMMAND = Command([switch("clear", "remove every entry")], execute)
