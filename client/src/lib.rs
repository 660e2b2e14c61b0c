//! snaga's clients: the command line and the terminal UI. They are thin. They open no database,
//! read no guide and call no model; all of that is the broker's.

mod cli;

mod tui;

mod link;

mod narration;

mod text;

pub use cli::run;
