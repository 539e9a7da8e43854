"""The readers that a load needs, until tasks.sources has its own."""

try:
    from tasks.sources.files import version
    from tasks.sources.inputs import read_products
    from tasks.sources.sales import joined_reader, joined_wanted, sales_reader, sales_wanted
except ImportError:
    from pathlib import Path
    from typing import Any

    from schemas import inputs as schemas
    from tasks.sources.inputs import _read_whole, _without_repeats
    from tasks.sources.reader import Reader
    from tasks.sources.table import Wanted


    class _Reader(Reader):
        notes, read_unused = (), False

        def learnt(self, layout: Any) -> Any:
            return layout


    def sales_wanted(layout: Any) -> Any:
        return Wanted.of(schemas.sales(layout.drivers, layout.prices, layout.words), layout)


    def sales_reader(table: Any, layout: Any, stated: Any) -> Any:
        return _Reader(table, schemas.sales(layout.drivers, layout.prices, layout.words), layout, stated)


    def read_products(path: Path, name: str, layout: Any, stated: Any) -> Any:
        frame, reader = _read_whole(path, name, schemas.of_file("products"), layout, stated)
        return _without_repeats(frame, ["product"], reader)


    def version(path: Path) -> tuple[int, int]:
        return path.stat().st_size, path.stat().st_mtime_ns


    joined_reader = joined_wanted = None
