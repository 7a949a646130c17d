"""A MkDocs hook. It adds the files outside `docs/` that the manual links to, as pages of the site.

So the manual keeps plain relative links, which also work in a clone.
"""

import os
import re
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
PAGES = {ROOT / "README.md": "index.md", ROOT / "CHANGELOG.md": "changelog.md"}
LINK = re.compile(r"(?<=\]\()[^)#:\s]+(?=(#[^)]*)?\))")


def page_of(path):
    """Where a file of the repository stands in the site."""
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    return PAGES.get(path, f"files/{path.relative_to(ROOT)}.md")


def targets(text, source):
    found = [(source.parent / link[0]).resolve() for link in LINK.finditer(text)]
    return {path for path in found if path.is_file()}


def relinked(text, source):
    def link(match):
        target = (source.parent / match[0]).resolve()
        if not target.is_file():
            return match[0]
        return os.path.relpath(page_of(target), Path(page_of(source)).parent)

    return LINK.sub(link, text)


def on_files(files, config):
    for path, page in PAGES.items():
        files.append(File.generated(config, page, content=relinked(path.read_text(), path)))
    linked = set().union(*(targets(p.read_text(), p) for p in [*PAGES, *DOCS.rglob("*.md")]))
    for path in sorted(linked - PAGES.keys()):
        if not path.is_relative_to(DOCS):
            language = "python" if path.suffix == ".py" else "text"
            listing = f"# {path.relative_to(ROOT)}\n\n````{language}\n{path.read_text()}````\n"
            hidden = InclusionLevel.NOT_IN_NAV
            files.append(File.generated(config, page_of(path), content=listing, inclusion=hidden))
    return files


def on_page_markdown(markdown, page, **_):
    return markdown if page.file.generated_by else relinked(markdown, Path(page.file.abs_src_path))
