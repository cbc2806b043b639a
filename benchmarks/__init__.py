"""Speed, load and peers. docs/background/benchmarks.md says how to run them."""
