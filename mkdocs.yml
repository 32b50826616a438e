site_name: sshda
theme: readthedocs
nav:
  - index.md
  - choosing.md
  - links.md
  - tables.md
  - labelling.md
  - pipelines.md
  - large-data.md
  - gpus.md
  - Studies:
      - comparing.md
      - transfer-report.md
      - scaling.md
      - own-method.md
      - results.md
      - datasets.md
  - Command line and files:
      - command-line.md
      - files.md
      - saved-models.md
  - Methods:
      - autohda.md
      - khda.md
      - jmea.md
      - baselines.md
      - neural-baselines.md
      - theory.md
  - benchmarks.md
  - api.md
  - architecture.md
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            allow_inspection: false  # it would import the compiled modules of wider instruction sets
            docstring_style: numpy
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            filters: ["!^_"]
