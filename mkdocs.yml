site_name: exactprob
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
extra_css:
  # The theme keeps each cell of a table on one line, which cuts wide tables off.
  - "data:text/css,.wy-table-responsive table :is(td, th) { white-space: normal }"
nav:
  - index.md
  - tutorial.md
  - Manual: [solve.md, programs.md, testing.md, pytorch.md, explain.md, claims.md, recipes.md, exact.md, recorded.md, deriving.md, proving.md, command.md, reports.md, speed.md]
  - Background: [statistics.md, problems.md, benchmarks.md, design.md]
  - Reference: [engine.md, reference.md]
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_bases: false
            show_source: false
            separate_signature: true
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]
            docstring_section_style: list
