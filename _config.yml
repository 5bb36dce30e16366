# `jupyter-book build .` renders the stored published edition. `refprobe book` runs an edition first.
title: refprobe
author: the refprobe contributors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [_build, .venv, runs, notebooks, "**.ipynb_checkpoints", ".*_cache"]
bibtex_bibfiles: [book/references.bib]
execute:
  execute_notebooks: "off"
  stderr_output: remove
parse:
  myst_enable_extensions: [colon_fence, dollarmath]
sphinx:
  recursive_update: true
  extra_extensions: [refprobe_lib.running.sphinx]
  config:
    html_static_path: [book/_static]
    html_css_files: [book.css]
    # The summaries are fetched, which a browser forbids under file://.
    html_show_search_summary: false
    html_context: {default_mode: auto}
    html_math_renderer: mathml
    html_show_copyright: false
    html_theme_options: {navbar_persistent: [], use_fullscreen_button: false}
    myst_heading_anchors: 3
    nb_code_prompt_show: "Show the code"
    nb_code_prompt_hide: "Hide the code"
    nb_render_markdown_format: myst
