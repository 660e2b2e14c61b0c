//! snaga's clients: the command line, the terminal UI, the bridge to editors and the web page. They are
//! thin: they open no database, read no guide and call no model. All of that is the broker's.

mod cli;

mod acp;
mod tui;
mod web;

mod link;

mod choices;
mod narration;
mod qr;

mod text;

pub use cli::run;
