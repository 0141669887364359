"""The built-in scores that are one function each. They import only what a user's would."""
