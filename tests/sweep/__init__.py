"""Seeded random problems whose feasibility is known, each rechecked by numpy: docs/sweep.md."""
