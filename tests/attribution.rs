//! Undo takes back this session's changes, and only those.
