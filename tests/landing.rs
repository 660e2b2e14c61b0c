//! Work in a worktree lands on the branch that it started from.
