//! `snaga web`: its door from a bare socket, and its page in a browser.

mod client;
mod door;

use crate::support::*;

#[test]
fn the_page_passes_its_tests_in_chromium() {
    if can_run(has_browser(), "npm and chromium") {
        run_page_script("test");
    }
}
