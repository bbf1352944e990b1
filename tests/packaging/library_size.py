"""Usage: library_size.py STRIPPED_LIBRARY ROOT

Checks libgpud's size, and adds up that of the libraries that it loads from ROOT.
"""

import re
import subprocess
import sys
from pathlib import Path

TARGET = 700_000
RUNTIME = re.compile(r"ld-linux|lib(c|m|gcc_s|stdc\+\+)\.so")


def dependencies(library, root):
    dynamic = subprocess.check_output(["readelf", "--dynamic", library], text=True)
    for name in re.findall(r"Shared library: \[(.*)\]", dynamic):
        if not RUNTIME.match(name):
            path = next(root.glob(f"usr/lib/*/{name}")).resolve()
            yield path
            yield from dependencies(path, root)


library, root = map(Path, sys.argv[1:])
own = library.stat().st_size
others = {path.name: path.stat().st_size for path in dependencies(library, root)}
print(f"libgpud: {own:,} bytes; {own + sum(others.values()):,} with {', '.join(others)}")
sys.exit(0 if own < TARGET else f"That is over {TARGET:,} bytes.")
