"""The page that tells what a run achieved, where its model is wrong, and what to do next."""
