//! What is asked of a session happens once, and as it was judged.
