site_name: xpeval
theme: readthedocs
strict: true
exclude_docs: _reference.py
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - metrics.md
  - rankings-and-risks.md
  - data.md
  - uncertainty.md
  - significance.md
  - training-loops.md
  - validation.md
  - sensitivity.md
  - plots.md
  - backends.md
  - migrating.md
  - benchmarks.md
  - traffic.md
  - architecture.md
  - reference.md
markdown_extensions:
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/_reference.py]
            docstring_style: null
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false
