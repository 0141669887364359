site_name: contrastlab
theme: {name: readthedocs, highlightjs: false}
use_directory_urls: false  # so that it opens from disk
hooks: [docs/tools/site.py]
exclude_docs: tools/
markdown_extensions:
  - pymdownx.highlight: {noclasses: true, pygments_style: friendly}
  - pymdownx.superfences
validation: {omitted_files: warn, unrecognized_links: warn, anchors: warn}
nav:
  - Overview: index.md
  - Tutorial: tutorial.md
  - How to: [running.md, experiments.md, own_models.md, your_data.md, clusters.md, reports.md]
  - Results: [scores.md, disagreements.md, leaderboard.md, performance.md]
  - Background: [methods.md, departures.md, architecture.md]
  - Reference: [targets.md, settings.md, commands.md, python.md, formats.md]
