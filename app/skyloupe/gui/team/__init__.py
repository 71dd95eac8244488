"""The Team tab, and what a member of a team is told while annotating."""
