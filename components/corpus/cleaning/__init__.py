"""The cleaning rules, without Beam. Each judges a pair by its own file alone, so new files never change a verdict."""
