"""What the tests and benchmarks share: data, reference arithmetic and ways to run the product."""
