"""Speed, load and peers. docs/benchmarks.md says how to run them."""
