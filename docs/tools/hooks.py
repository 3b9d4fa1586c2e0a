"""MkDocs's hooks: the README is the site's first page, and the search also works from a folder."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page


def on_files(files: Files, config: MkDocsConfig) -> Files:
    readme = (Path(config.docs_dir).parent / "README.md").read_text()
    files.append(File.generated(config, "index.md", content=readme.replace("](docs/", "](")))
    # The theme's own search.html shows the results of a search of the manual.
    files.src_uris["search.md"].dest_uri = "search-without-gold.html"
    return files


def on_page_content(html: str, page: Page, **_: object) -> str:
    return f'<div class="keys">{html}</div>' if page.file.src_uri == "reference/keys.md" else html


def on_post_build(config: MkDocsConfig) -> None:
    """Write the search index as a script, since a page that is opened from a folder may not read JSON."""
    index = Path(config.site_dir) / "search" / "search_index.json"
    index.with_suffix(".js").write_text(f"const searchIndex = {index.read_text()};\n")
