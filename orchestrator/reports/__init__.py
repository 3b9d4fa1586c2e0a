"""Results as people read them: text, CSV, Markdown, LaTeX, HTML and plots.
The code here formats the numbers of `results/`, and computes none."""
