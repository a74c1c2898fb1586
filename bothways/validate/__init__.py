"""Input checks shared by both sides, so that they refuse the same input in the same words."""
