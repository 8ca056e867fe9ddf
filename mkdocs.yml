site_name: xpeval
theme: readthedocs
strict: true
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - metrics.md
  - uncertainty.md
  - significance.md
  - training-loops.md
  - validation.md
  - sensitivity.md
  - plots.md
  - backends.md
  - migrating.md
  - benchmarks.md
  - architecture.md
  - reference.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            separate_signature: true
