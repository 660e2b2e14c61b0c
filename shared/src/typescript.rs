//! Keeps the page's TypeScript types the same as the wire's. `scripts/build-web` writes them anew.

use std::collections::BTreeMap;
use std::fs;

use ts_rs::{Config, TS, TypeVisitor};

use crate::{Call, Message, PageHello, PageWelcome};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../web/src/wire.ts");
const HEADING: &str = "// Generated from the types in shared/src by scripts/build-web. Do not edit.\n";

struct Declarations {
    config: Config,
    by_name: BTreeMap<String, String>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + ?Sized + 'static>(&mut self) {
        let is_declared_type = T::output_path().is_some();
        if is_declared_type && self.by_name.insert(T::ident(&self.config), T::decl(&self.config)).is_none() {
            T::visit_dependencies(self);
        }
    }
}

#[test]
fn the_pages_types_are_those_of_the_wire() {
    let mut all = Declarations { config: Config::new().with_large_int("number"), by_name: BTreeMap::new() };
    all.visit::<Call>();
    all.visit::<Message>();
    all.visit::<PageHello>();
    all.visit::<PageWelcome>();
    let declarations: String = all.by_name.values().map(|it| format!("\nexport {it}\n")).collect();
    // A line for each variant keeps a change to one of them small.
    let text = HEADING.to_owned() + &declarations.replace("} | {", "}\n| {").replace(" \n", "\n");
    if std::env::var_os("SNAGA_REGENERATE").is_some() {
        fs::write(FILE, &text).unwrap();
    }
    assert!(fs::read_to_string(FILE).unwrap() == text, "web/src/wire.ts is stale; run scripts/build-web");
}
