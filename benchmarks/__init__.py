"""rockpack beside its peers. `benchmarks/run` is the command."""
