"""Rewrite the accuracy tables and the plot in docs/ from the result files."""

from pathlib import Path

from experiments.tables import Results, fill, plot_corruption

if __name__ == "__main__":
    results, page = Results(Path("results/accuracy")), Path("docs/benchmarks.md")
    page.write_text(fill(page.read_text(encoding="utf-8"), results), encoding="utf-8")
    plot_corruption(results, Path("docs/corruption.svg"))
