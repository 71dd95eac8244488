"""Seeded attempts to break Skyloupe. `docs/stress.md` has their methods and results."""
