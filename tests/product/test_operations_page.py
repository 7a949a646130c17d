"""The manual's list of operations is that of the rule tables. Run this file to rewrite it."""

from pathlib import Path

from inference._frontends.mlir.entries import all_entries
from inference._frontends.onnx.front import RULES as ONNX_RULES
from inference._frontends.pt2.front import RULES as PYTORCH_RULES

PAGE = Path(__file__).parents[2] / "docs" / "operations.md"
HEAD = "| Dialect | Operations |\n"


def rows():
    groups = {}
    for name in sorted(all_entries()):
        dialect, _, rest = name.partition(".")
        groups.setdefault(f"`{dialect}`", []).append(rest)
    for name in sorted(ONNX_RULES):
        domain, _, rest = name.rpartition(".")
        groups.setdefault(f"ONNX, `{domain}`" if domain else "ONNX", []).append(rest)
    for name in sorted(PYTORCH_RULES):
        space, _, rest = name.partition(".")
        groups.setdefault(f"PyTorch, `{space}`", []).append(rest)
    listed = {group: ", ".join(f"`{name}`" for name in names) for group, names in groups.items()}
    return "|---|---|\n" + "".join(f"| {group} | {names} |\n" for group, names in listed.items())


def test_the_page_lists_each_rule():
    assert PAGE.read_text().partition(HEAD)[2] == rows(), f"run python {__file__}"


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(HEAD)[0] + HEAD + rows())
