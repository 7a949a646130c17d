site_name: affine-shapes
site_dir: build/site
use_directory_urls: false
exclude_docs: _site/
hooks: [docs/_site/pages.py]
watch: [examples, README.md, CHANGELOG.md]
validation: {omitted_files: warn, unrecognized_links: warn, anchors: warn}

theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 3
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight: {noclasses: true, pygments_style: default}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search

nav:
  - Start: index.md
  - Tutorials:
      - A tiled layout to C: tutorial-kernel.md
      - A model to a gate in CI: tutorial-model.md
      - Proving a Triton kernel: tutorial-triton.md
      - Checking a compiler pass: tutorial-pass.md
  - Formulas:
      - expressions.md
      - facts.md
      - loops.md
      - reordering.md
      - layouts.md
      - code.md
      - shape-rules.md
      - limits.md
  - MLIR programs:
      - programs.md
      - checking.md
      - parallel.md
      - equal.md
      - rewriting.md
      - passes.md
      - operations.md
      - coming-from-mlir.md
  - Models and kernels:
      - onnx.md
      - pytorch.md
      - triton.md
      - torch-compile.md
  - Reading a report:
      - assumptions.md
      - unknown.md
      - reports.md
      - own-rules.md
  - Reference:
      - reference/formulas.md
      - reference/loops.md
      - reference/code.md
      - reference/view.md
      - reference/shapes.md
      - reference/programs.md
  - The project:
      - changelog.md
      - performance.md
      - architecture.md
      - contributing.md
      - front-ends.md
      - glossary.md
      - sources.md
