//! The direction of imports, as `docs/architecture.md` gives it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use syn::buffer::Cursor;
use syn::parse::ParseStream;
use syn::visit::{self, Visit};
use syn::{Attribute, Ident, ImplItemFn, Item, ItemMod, UseTree};

/// A re-export is followed this many times, since `use anyhow::anyhow` seems to lead to itself.
const MOST_HOPS: usize = 8;

/// The segments of a path. A module goes by its path from the root of its crate.
type Segments = Vec<String>;

/// What one module defines and mentions outside its tests.
#[derive(Default)]
struct Module {
    defined: BTreeSet<String>,
    /// The path behind each name that a `use` brings in.
    used: BTreeMap<String, Segments>,
    globs: Vec<Segments>,
    mentioned: BTreeSet<Segments>,
}

impl Module {
    fn add_use(&mut self, mut path: Segments, tree: &UseTree) {
        let (original, name) = match tree {
            UseTree::Name(leaf) => (&leaf.ident, &leaf.ident),
            UseTree::Rename(leaf) => (&leaf.ident, &leaf.rename),
            UseTree::Path(branch) => {
                path.push(branch.ident.to_string());
                return self.add_use(path, &branch.tree);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_use(path.clone(), tree));
            }
            UseTree::Glob(_) => {
                self.mentioned.insert(path.clone());
                return self.globs.push(path);
            }
        };
        if original != "self" {
            path.push(original.to_string());
        }
        let name = if name == "self" { path.last().unwrap().clone() } else { name.to_string() };
        self.mentioned.insert(path.clone());
        self.used.insert(name, path);
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, name) = attributes_and_name(item);
        if is_for_tests(attributes) {
            return;
        }
        self.defined.extend(name.map(Ident::to_string));
        match item {
            Item::Use(item) => self.add_use(Segments::new(), &item.tree),
            Item::Mod(_) => {}
            // Any name that a macro is given here may be one that it defines.
            Item::Macro(item) => {
                self.defined.extend(paths_in_macro(&item.mac).concat());
                self.visit_macro(&item.mac);
            }
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_impl_item_fn(&mut self, method: &ImplItemFn) {
        if !is_for_tests(&method.attrs) {
            visit::visit_impl_item_fn(self, method);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments: Segments = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        if !may_be_a_variable(&segments) {
            self.mentioned.insert(segments);
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.mentioned.extend(paths_in_macro(call).into_iter().filter(|path| !may_be_a_variable(path)));
    }
}

fn may_be_a_variable(path: &[String]) -> bool {
    matches!(path, [name] if !name.starts_with(char::is_uppercase))
}

fn attributes_and_name(item: &Item) -> (&[Attribute], Option<&Ident>) {
    match item {
        Item::Const(item) => (&item.attrs, Some(&item.ident)),
        Item::Enum(item) => (&item.attrs, Some(&item.ident)),
        Item::Fn(item) => (&item.attrs, Some(&item.sig.ident)),
        Item::Impl(item) => (&item.attrs, None),
        Item::Macro(item) => (&item.attrs, item.ident.as_ref()),
        Item::Static(item) => (&item.attrs, Some(&item.ident)),
        Item::Struct(item) => (&item.attrs, Some(&item.ident)),
        Item::Trait(item) => (&item.attrs, Some(&item.ident)),
        Item::Type(item) => (&item.attrs, Some(&item.ident)),
        Item::Use(item) => (&item.attrs, None),
        _ => (&[], None),
    }
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let mut conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    conditions.any(|condition| condition.parse_args::<Ident>().is_ok_and(|name| name == "test"))
}

/// Returns each run of names joined by `::` in a macro's body, which need not be valid Rust.
fn paths_in_macro(call: &syn::Macro) -> Vec<Segments> {
    let mut paths = Vec::new();
    let parser = |body: ParseStream| body.step(|start| Ok(((), scan_tokens(*start, &mut paths))));
    call.parse_body_with(parser).unwrap();
    paths
}

fn scan_tokens<'a>(mut cursor: Cursor<'a>, paths: &mut Vec<Segments>) -> Cursor<'a> {
    let mut colons = 0;
    while let Some((_, rest)) = cursor.token_tree() {
        if let Some((inside, ..)) = cursor.any_group() {
            scan_tokens(inside, paths);
        } else if let Some((name, _)) = cursor.ident() {
            match paths.last_mut() {
                Some(path) if colons == 2 => path.push(name.to_string()),
                _ => paths.push(vec![name.to_string()]),
            }
        }
        let is_colon = cursor.punct().is_some_and(|(mark, _)| mark.as_char() == ':');
        colons = if is_colon { colons + 1 } else { 0 };
        cursor = rest;
    }
    cursor
}

#[derive(Default)]
struct Crate {
    modules: BTreeMap<Segments, Module>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Import {
    from: Segments,
    to: Segments,
}

impl Crate {
    fn read(package: &str) -> Self {
        let folder = source_folder(package);
        Self::parse(&fs::read_to_string(folder.join("lib.rs")).unwrap(), &folder)
    }

    fn parse(root: &str, folder: &Path) -> Self {
        let mut parsed = Self::default();
        parsed.add_module(Segments::new(), &syn::parse_file(root).unwrap().items, folder);
        parsed
    }

    /// Adds a module and those below it, whose files are in `folder`.
    fn add_module(&mut self, path: Segments, items: &[Item], folder: &Path) {
        let mut module = Module::default();
        for item in items {
            module.visit_item(item);
            let Item::Mod(child) = item else { continue };
            if is_for_tests(&child.attrs) {
                continue;
            }
            let child_path = joined(&path, &child.ident.to_string());
            let child_folder = folder.join(child.ident.to_string());
            match &child.content {
                Some((_, items)) => self.add_module(child_path, items, &child_folder),
                None => {
                    let text = fs::read_to_string(child_folder.with_extension("rs"))
                        .or_else(|_| fs::read_to_string(child_folder.join("mod.rs")))
                        .unwrap();
                    self.add_module(child_path, &syn::parse_file(&text).unwrap().items, &child_folder);
                }
            }
        }
        self.modules.insert(path, module);
    }

    /// Returns the module that `path`, written in `from`, names or finds its item defined in.
    /// Returns `None` for an item of another crate.
    fn resolve(&self, from: &[String], path: &[String], hops: usize) -> Option<Segments> {
        let hops = hops.checked_sub(1)?;
        let mut module = from.to_vec();
        for name in path {
            module = match name.as_str() {
                "crate" => Segments::new(),
                "self" => module,
                "super" => module.split_last()?.1.to_vec(),
                _ => {
                    let found = self.look_up(&module, name, hops)?;
                    // What follows an item, such as a variant, is in the same module.
                    if name.starts_with(char::is_uppercase) {
                        return Some(found);
                    }
                    found
                }
            };
        }
        Some(module)
    }

    fn look_up(&self, within: &[String], name: &str, hops: usize) -> Option<Segments> {
        let module = &self.modules[within];
        let child = joined(within, name);
        if self.modules.contains_key(&child) {
            return Some(child);
        }
        if let Some(path) = module.used.get(name) {
            return self.resolve(within, path, hops);
        }
        if module.defined.contains(name) {
            return Some(within.to_vec());
        }
        let mut globbed = module.globs.iter().filter_map(|glob| self.resolve(within, glob, hops));
        globbed.find_map(|other| self.look_up(&other, name, hops.checked_sub(1)?))
    }

    fn imports(&self) -> BTreeSet<Import> {
        let mut imports = BTreeSet::new();
        for (from, module) in &self.modules {
            for path in &module.mentioned {
                // A path depends on each module that it passes through, and not only on the last.
                let reached = (1..=path.len()).filter_map(|end| self.resolve(from, &path[..end], MOST_HOPS));
                imports.extend(reached.map(|to| Import { from: from.clone(), to }));
            }
        }
        imports
    }

    /// Returns the shortest circle through each module that is on one, such as `a::b → a::c → a::b`.
    fn circles(&self) -> BTreeSet<String> {
        let mut siblings = BTreeMap::<String, BTreeSet<String>>::new();
        for Import { from, to } in self.imports() {
            let fork = from.iter().zip(&to).position(|(ours, theirs)| ours != theirs);
            if let Some(fork) = fork {
                siblings.entry(from[..=fork].join("::")).or_default().insert(to[..=fork].join("::"));
            }
        }
        let written = |mut circle: Vec<&str>| {
            let first = (0..circle.len()).min_by_key(|&at| circle[at]).unwrap();
            circle.rotate_left(first);
            format!("{} → {}", circle.join(" → "), circle[0])
        };
        siblings.keys().filter_map(|start| shortest_circle(&siblings, start)).map(written).collect()
    }
}

fn shortest_circle<'a>(
    edges: &'a BTreeMap<String, BTreeSet<String>>,
    start: &'a str,
) -> Option<Vec<&'a str>> {
    let mut seen = BTreeSet::new();
    let mut walks = std::collections::VecDeque::from([vec![start]]);
    while let Some(walk) = walks.pop_front() {
        for next in edges.get(*walk.last()?).into_iter().flatten() {
            if next == start {
                return Some(walk);
            }
            if seen.insert(next) {
                walks.push_back([&walk[..], &[next]].concat());
            }
        }
    }
    None
}

fn joined(path: &[String], name: &str) -> Segments {
    [path, &[name.to_owned()]].concat()
}

fn source_folder(package: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(package).join("src")
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// Returns each module's layer. A crate's `lib.rs` lists them in paragraphs, from the top layer down.
fn layers(package: &str) -> BTreeMap<String, usize> {
    let root = fs::read_to_string(source_folder(package).join("lib.rs")).unwrap();
    let mut layers = BTreeMap::new();
    for (depth, paragraph) in root.split("\n\n").enumerate() {
        let modules = paragraph.lines().filter_map(|line| syn::parse_str::<ItemMod>(line).ok());
        layers.extend(modules.map(|module| (module.ident.to_string(), depth)));
    }
    layers
}

#[test]
fn a_module_imports_only_from_the_layers_below_it() {
    for package in ["broker", "client"] {
        let layers = layers(package);
        let mut crossings = 0;
        for Import { from, to } in Crate::read(package).imports() {
            let Some((upper, lower)) = from.first().zip(to.first()) else { continue };
            if upper != lower {
                assert!(layers[upper] < layers[lower], "{package}: {} imports {lower}", from.join("::"));
                crossings += 1;
            }
        }
        assert!(crossings >= 20, "only {crossings} imports were found in {package}");
    }
}

#[test]
fn sibling_modules_import_each_other_in_no_circle() {
    let mut found = Vec::new();
    for package in ["broker", "client", "shared"] {
        found.extend(Crate::read(package).circles().iter().map(|circle| format!("{package}: {circle}")));
    }
    assert!(found.is_empty(), "these modules import each other:\n{}", found.join("\n"));
}

#[test]
fn a_circle_is_found_however_it_is_written() {
    // In each case `b` imports `a`, and the text is the rest of the crate.
    let closing = [
        "mod a { use super::b::B; }",
        "mod a { use crate::{b::{self as other}}; }",
        "mod a { use crate::b::*; }",
        "mod a { fn f(_: Vec<super::b::B>) {} }",
        "mod a { fn f() { println!(\"{}\", g(crate::b::B)); } }",
        "mod a { mod deep { fn f() { self::super::super::b::make(); } } }",
        "mod a { use super::B; } pub use self::b::B;",
        "mod a { use super::Renamed; } use b::B as Renamed;",
        "mod a { fn f() { crate::make(); } } pub use b::*;",
        "mod a { use super::*; fn f(_: B) {} } pub use b::B;",
    ];
    let harmless = [
        "mod a {}",
        "mod a { use super::Own; } struct Own(b::B);",
        "mod a { use other_crate::b::B; }",
        "mod a { use super::*; fn f(b: u8) -> u8 { b } }",
        "mod a { #[cfg(test)] use super::b::B; }",
        "mod a { #[cfg(test)] mod tests { use crate::b::B; } }",
        "mod a { impl A { #[cfg(test)] fn f(_: super::b::B) {} } }",
    ];
    let circles = |text: &str| Vec::from_iter(Crate::parse(text, Path::new("")).circles());
    let b = "mod b { use super::a; pub struct B; pub fn make() {} }";
    for rest in closing {
        assert_eq!(circles(&format!("{b} {rest}")), ["a → b → a"], "{rest}");
    }
    for rest in harmless {
        assert_eq!(circles(&format!("{b} {rest}")), [""; 0], "{rest}");
    }
    let nested = "mod x { mod a { use super::b; } mod b { use crate::x::c; } mod c { use super::a; } }";
    assert_eq!(circles(nested), ["x::a → x::b → x::c → x::a"]);
}

#[test]
fn the_context_does_no_io_and_reads_no_clock() {
    let files = files_under(&source_folder("broker").join("context"));
    assert!(files.len() > 2);
    for file in files {
        let text = fs::read_to_string(&file).unwrap();
        for impure in ["std::fs", "std::io", "tokio", "::now()", "crate::store", "async "] {
            assert!(!text.contains(impure), "{} uses {impure}", file.display());
        }
    }
}

#[test]
fn clients_have_no_means_to_open_a_database_or_call_a_model() {
    for package in ["client", "shared"] {
        let manifest = fs::read_to_string(source_folder(package).with_file_name("Cargo.toml")).unwrap();
        for heavy in ["snaga-broker", "rusqlite", "reqwest"] {
            assert!(!manifest.contains(heavy), "{package} has {heavy}");
        }
    }
}
