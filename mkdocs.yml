site_name: treesweep
site_description: Grammar induction with many seeds over a grid, in one command
strict: true
# So that the built pages also open from a folder, with no server.
use_directory_urls: false
hooks: [docs/tools/hooks.py]
exclude_docs: |
  tools/
  __pycache__/
validation: {omitted_files: warn, anchors: warn, unrecognized_links: warn}

theme: {name: readthedocs, highlightjs: false, navigation_depth: 2}
extra_css: [style.css]
markdown_extensions:
  - toc: {permalink: true}

nav:
  - Home: index.md
  - tutorial.md
  - glossary.md
  - How to:
      - own-text.md
      - preparing.md
      - reproduce.md
      - paper.md
      - grids.md
      - search.md
      - consensus.md
      - change-model.md
      - own-model.md
      - own-teacher.md
      - own-task.md
      - viewing.md
      - comparing.md
      - parsing.md
      - inspecting.md
      - python.md
      - gpus.md
      - clusters.md
      - aws.md
      - store.md
  - Reference:
      - reference/commands.md
      - reference/keys.md
      - reference/grids.md
      - reference/api.md
      - reference/data.md
      - reference/partit.md
      - reference/scoring.md
      - reference/results.md
      - reference/store.md
  - Methods:
      - reference/vgnsl.md
      - reference/analysis.md
      - reference/grammars.md
      - reference/later-grammars.md
  - The project:
      - measurements.md
      - performance.md
      - architecture.md
