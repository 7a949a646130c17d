"""Tables load when their dialect is first met, which must not change what is found."""

import importlib
import pkgutil

from inference._frontends.mlir import dialects, entries
from inference._frontends.tables import by_name

TABLES = {
    each.name: importlib.import_module(f"{dialects.__name__}.{each.name}").RULES
    for each in pkgutil.iter_modules(dialects.__path__)
}


def test_each_entry_is_in_one_table_that_its_dialect_loads():
    for table, rules in TABLES.items():
        for name, entry in by_name(rules).items():
            further = entries._FURTHER_TABLES.get(name.partition(".")[0], "")
            assert table in f"{entries._CORE} {further}".split(), name
            assert entries.all_entries()[name] is entry, name
