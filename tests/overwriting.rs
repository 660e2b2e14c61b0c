//! A write never replaces bytes that its author has not seen.
