//! How often `snaga search` finds the file that a real fix changed, beside plain BM25, and how long it
//! takes, beside ripgrep.
//!
//!     cargo bench --bench search -- ISSUES.jsonl CORPORA
//!
//! Each line of ISSUES has a `query`, and the `file` to be found in the folder `CORPORA/package-version`.
//! The trees that are timed are made of the corpora's Python files.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a benchmark fails by panicking")]

#[allow(dead_code, unused_imports, reason = "it is shared with the tests")]
#[path = "../tests/support/mod.rs"]
mod support;
mod timing;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use support::*;
use timing::{quantile, timed};

const TOPS: [usize; 3] = [1, 3, 5];
const SHORT_QUERY: &str = "check that the input has a valid type";

/// The files under `folder`, in order.
fn paths(folder: &Path) -> Vec<String> {
    let listed =
        Command::new("find").args([".", "-type", "f", "-printf", "%P\n"]).current_dir(folder).output();
    let mut paths =
        Vec::from_iter(String::from_utf8(listed.unwrap().stdout).unwrap().lines().map(str::to_owned));
    paths.sort();
    paths
}

/// Those of `paths` that are text, each with its text.
fn texts(folder: &Path, paths: impl IntoIterator<Item = String>) -> impl Iterator<Item = (String, String)> {
    paths.into_iter().filter_map(|path| fs::read_to_string(folder.join(&path)).ok().map(|text| (path, text)))
}

/// The textbook's: a file is a document, a word is a term, k₁ is 1.2 and b is 0.75.
#[derive(Default)]
struct PlainBm25 {
    /// Each with its number of words.
    files: Vec<(String, f64)>,
    counts: HashMap<String, HashMap<usize, f64>>,
}

impl PlainBm25 {
    fn words(text: &str) -> impl Iterator<Item = String> {
        let words = text.split(|character: char| !character.is_alphanumeric() && character != '_');
        words.filter(|word| !word.is_empty()).map(str::to_lowercase)
    }

    fn of(folder: &Path) -> Self {
        let mut index = Self::default();
        for (file, (path, text)) in texts(folder, paths(folder)).enumerate() {
            let count = |word| *index.counts.entry(word).or_default().entry(file).or_default() += 1.0;
            let length = Self::words(&text).map(count).count();
            index.files.push((path, length as f64));
        }
        index
    }

    fn ranking(&self, query: &str) -> Vec<&str> {
        let total = self.files.len() as f64;
        let mean = self.files.iter().map(|(_, length)| length).sum::<f64>() / total;
        let mut scores: Vec<_> = self.files.iter().map(|(path, _)| (0.0, path.as_str())).collect();
        for counts in Self::words(query).filter_map(|word| self.counts.get(&word)) {
            let rarity = ((total + 1.0) / (counts.len() as f64 + 0.5)).ln();
            for (&file, count) in counts {
                scores[file].0 +=
                    rarity * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * self.files[file].1 / mean));
            }
        }
        scores.sort_by(|a, b| b.0.total_cmp(&a.0));
        scores.into_iter().map(|(_, path)| path).collect()
    }
}

fn accuracy(issues: &Path, corpora: &Path) {
    let mut by_corpus = BTreeMap::<_, Vec<_>>::new();
    for line in fs::read_to_string(issues).unwrap().lines() {
        let issue: HashMap<String, String> = serde_json::from_str(line).unwrap();
        by_corpus.entry((issue["package"].clone(), issue["version"].clone())).or_default().push(issue);
    }
    let (mut world, mut places) = (World::new(), BTreeMap::<_, Vec<_>>::new());
    for ((package, version), issues) in &by_corpus {
        world.project = corpora.join(format!("{package}-{version}"));
        if !world.project.is_dir() {
            println!("left out: {} is missing", world.project.display());
            continue;
        }
        let plain = PlainBm25::of(&world.project);
        for issue in issues {
            let hits = world.pipe(&["search", "--json", "-"], &issue["query"]).json();
            let by_snaga = hits.as_array().unwrap().iter().position(|hit| hit["path"] == issue["file"]);
            let by_plain = plain.ranking(&issue["query"]).iter().position(|&path| path == issue["file"]);
            places.entry(package.as_str()).or_default().push([by_snaga, by_plain]);
        }
    }
    let all = places.values().flatten().copied().collect();
    println!(
        "Right file in the top 1 / 3 / 5, in %\n{:<14}{:>7}{:>22}{:>22}",
        "", "issues", "snaga", "plain BM25"
    );
    for (name, places) in places.into_iter().chain([("all", all)]) {
        let [snaga, plain] = [0, 1].map(|method| {
            let within = |top| places.iter().filter(|found| found[method].is_some_and(|at| at < top)).count();
            TOPS.map(|top| format!("{:.1}", 100.0 * within(top) as f64 / places.len() as f64)).join(" / ")
        });
        println!("{name:<14}{:>7}{snaga:>22}{plain:>22}", places.len());
    }
}

/// The median of `runs`. What `prepare` does before each is not timed.
fn median_time(runs: usize, prepare: impl Fn(), work: impl Fn()) -> f64 {
    let time = |_| {
        prepare();
        timed(&work)
    };
    quantile((0..runs).map(time).collect(), 0.5)
}

/// Prints the times for so many copies of `files`, and returns those of the first index and a warm query.
fn speed(files: &[(String, String)], copies: usize) -> [f64; 2] {
    let world = World::new();
    for copy in 0..copies {
        files.iter().for_each(|(path, text)| world.write(format!("{copy}/{path}"), text));
    }
    Ran::of(&mut world.program("sync")).ok();
    world.run(&["broker", "start"]).ok();
    let indexes = world.home.join("data/indexes");
    let search = || drop(world.run(&["search", SHORT_QUERY]).ok());
    let pass = || drop(Ran::of(world.program("rg").args(["--count", "in_no_file_at_all", "."])).fails(1));

    let ripgrep = median_time(21, || {}, pass);
    let first = median_time(5, || drop(fs::remove_dir_all(&indexes)), search);
    let warm = median_time(21, || {}, search);
    let edited = median_time(21, || world.write(format!("0/{}", files[0].0), &files[0].1), search);

    let lines = copies * files.iter().map(|(_, text)| text.lines().count()).sum::<usize>();
    println!("\n{lines} lines in {} files: one ripgrep pass {ripgrep:.1} ms", copies * files.len());
    for (name, time) in [("first index", first), ("warm query", warm), ("query after an edit", edited)] {
        println!("  {name:<20}{time:>9.1} ms{:>7.2} × ripgrep", time / ripgrep);
    }
    let [peak, kept] = ["VmHWM", "RssAnon"].map(|name| proc_figure(world.broker_pid(), "status", name) >> 10);
    println!(
        "  broker {peak} MiB at most, {kept} MiB of heap after; {} MiB on disk",
        world.stored_bytes() >> 20
    );
    [first, warm]
}

fn million_lines(files: impl Iterator<Item = (String, String)>) -> Vec<(String, String)> {
    let mut lines = 0;
    let is_wanted = |(_, text): &(_, String)| {
        let before = lines;
        lines += text.lines().count();
        before < 1_000_000
    };
    files.take_while(is_wanted).collect()
}

fn main() {
    let arguments = std::env::args().skip(1).filter(|word| !word.starts_with("--"));
    let arguments: Vec<_> = arguments.map(|path| fs::canonicalize(&path).expect(&path)).collect();
    let [issues, corpora]: [PathBuf; 2] = arguments.try_into().expect("usage: search ISSUES.jsonl CORPORA");
    accuracy(&issues, &corpora);

    // Packages differ in the size of their files, and ripgrep is quickest on few large ones.
    let python = || paths(&corpora).into_iter().filter(|path| path.ends_with(".py"));
    speed(&million_lines(texts(&corpora, python())), 1);
    let last = million_lines(texts(&corpora, python().rev()));
    let one = speed(&last, 1);
    let ten = speed(&last, 10);
    println!(
        "\nTen times the files: first index {:.1} ×, warm query {:.1} ×",
        ten[0] / one[0],
        ten[1] / one[1]
    );
}
