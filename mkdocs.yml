site_name: linreg
site_description: Exact, fast linear regression for pandas tables and NumPy arrays
use_directory_urls: false # so that the built pages also open from a folder
exclude_docs: "*.py" # MkDocs leaves out templates/ by itself

theme:
  name: material
  font: false # web fonts would be loaded from another host
  features: [navigation.tabs, navigation.sections, navigation.footer]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      custom_templates: docs/templates
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warn_missing_types: false }
            docstring_section_style: list
            filters: ["!^_", "^__(call|getitem)__$"]
            inherited_members: true
            members_order: source
            separate_signature: true
            show_bases: false
            show_overloads: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Start:
      - Home: index.md
      - tutorial.md
      - coming-from.md
  - Guide:
      - Fit: [fitting.md, formulas.md, curves.md]
      - Other models: [panels.md, instruments.md, gls.md, robust.md, quantiles.md, penalized.md]
      - Ask the fit: [diagnostics.md, covariance.md, inference.md, effects.md, choosing.md, reporting.md]
      - Scale and deploy: [many-fits.md, large-data.md, saving.md, embedding.md]
  - Reference:
      - reference/fitting.md
      - reference/fit.md
      - reference/diagnostics.md
      - reference/plots.md
      - reference/results.md
      - reference/choosing.md
      - reference/tables.md
      - reference/designs.md
      - reference/errors.md
  - About: [accuracy.md, performance.md, limits.md, architecture.md]
