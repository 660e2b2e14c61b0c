//! The direction of imports, as `docs/architecture.md` gives it.

use std::fs;
use std::path::{Path, PathBuf};

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter([path.with_extension("rs")].into_iter().filter(|file| file.exists())),
    }
}

fn source_folder(package: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(package).join("src")
}

/// A crate's `lib.rs` lists its modules in paragraphs, from the top layer down.
#[test]
fn a_module_imports_only_from_the_layers_below_it() {
    for folder in ["broker", "client"].map(source_folder) {
        let lib = fs::read_to_string(folder.join("lib.rs")).unwrap();
        let modules = |paragraph: &'_ str| {
            paragraph.lines().filter_map(|line| Some(line.strip_prefix("mod ")?.replace(';', ""))).collect()
        };
        let layers: Vec<Vec<String>> = lib.split("\n\n").map(modules).collect();
        assert!(layers.concat().len() >= 5);
        for (depth, module) in layers
            .iter()
            .enumerate()
            .flat_map(|(depth, layer)| layer.iter().map(move |module| (depth, module)))
        {
            let forbidden: Vec<_> =
                layers[..=depth].concat().into_iter().filter(|other| other != module).collect();
            for file in sources(&folder.join(module)) {
                let text = fs::read_to_string(&file).unwrap();
                let imported = text.split("crate::").skip(1).flat_map(|path| match path.strip_prefix('{') {
                    Some(list) => list.split('}').next().unwrap().split(',').map(str::trim).collect(),
                    None => vec![path.split([':', ';']).next().unwrap()],
                });
                imported.for_each(|name| {
                    assert!(!forbidden.iter().any(|other| other == name), "{} imports {name}", file.display())
                });
            }
        }
    }
}

#[test]
fn the_context_does_no_io_and_reads_no_clock() {
    let files = sources(&source_folder("broker").join("context"));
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
        ["snaga-broker", "rusqlite", "reqwest"]
            .iter()
            .for_each(|heavy| assert!(!manifest.contains(heavy), "{package} has {heavy}"));
    }
}
