//! The files that a query names: by path, in a stack trace, or as a module such as `a.b.c` or `a::b`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::source::module_name;

const MOST_MENTIONS: usize = 200;
/// Further from its file's name, a path says nothing more.
const MOST_PIECES: usize = 16;
/// A name alone may be any word. With its folder or its extension, it is a file.
const LEAST_FIT: usize = 2;
/// A module is often named only because it is imported.
const MODULE_CERTAINTY: f32 = 0.5;
/// The frame that is this many out from the innermost counts half.
const HALVING_DEPTH: f32 = 2.0;
/// Python alone prints the innermost frame last, and says so.
pub const PYTHON_TRACE: &str = "Traceback (most recent call last)";
/// These stand between a file and a line's number, in the traces of various languages.
const LINE_MARKS: [&str; 7] = [":", "\", line ", ", line ", " line ", " on line ", "(", "#L"];

/// All that a query mentions, with the innermost frames of a trace first.
pub struct QueryMentions<'a>(Vec<QueryMention<'a>>);

/// A path or a qualified name.
struct QueryMention<'a> {
    /// The pieces go from last to first.
    pieces: Vec<&'a str>,
    line: Option<usize>,
}

/// What a query says of one file.
#[derive(Clone, Copy, Default)]
pub struct FileMention {
    /// This is between 0 and 1.
    pub certainty: f32,
    pub line: Option<usize>,
}

impl<'a> QueryMentions<'a> {
    pub fn within(query: &'a str) -> Self {
        let mut mentions: Vec<_> = query.lines().flat_map(QueryMention::all_in).collect();
        if query.contains(PYTHON_TRACE) {
            mentions.reverse();
        }
        mentions.sort_by_key(|mention| mention.line.is_none());
        let mut seen = FxHashSet::default();
        mentions.retain(|mention| seen.len() < MOST_MENTIONS && seen.insert(mention.pieces.clone()));
        Self(mentions)
    }

    /// Returns what the query says of each of `paths`. The files that fit a mention best share it.
    pub fn named<'p>(&self, paths: impl ExactSizeIterator<Item = &'p str>) -> Vec<FileMention> {
        let mut named = vec![FileMention::default(); paths.len()];
        let mut depth = 0.0;
        for (mention, BestFit { fit, files }) in self.0.iter().zip(self.best_fits(paths)) {
            let whole = if fit.has_extension { 1.0 } else { MODULE_CERTAINTY };
            let mut certainty = whole / files.len() as f32;
            if mention.line.is_some() && !files.is_empty() {
                certainty *= HALVING_DEPTH / (HALVING_DEPTH + depth);
                depth += 1.0;
            }
            for file in files {
                let FileMention { certainty: known, line } = &mut named[file];
                *known = known.max(certainty);
                *line = line.or(mention.line);
            }
        }
        named
    }

    /// Returns the best fit of each mention.
    fn best_fits<'p>(&self, paths: impl Iterator<Item = &'p str>) -> Vec<BestFit> {
        let mut by_piece = FxHashMap::<_, Vec<_>>::default();
        for (mention, QueryMention { pieces, .. }) in self.0.iter().enumerate() {
            for (at, &piece) in pieces.iter().enumerate() {
                by_piece.entry(piece).or_default().push((mention, at));
            }
        }
        let least = Fit { pieces: LEAST_FIT, has_extension: false };
        let mut best = vec![BestFit { fit: least, files: Vec::new() }; self.0.len()];
        for (file, path) in paths.enumerate().take_while(|_| !self.0.is_empty()) {
            let (stem, extension) = path.rsplit_once('.').unwrap_or((path, ""));
            for module in [stem].into_iter().chain(Some(module_name(path)).filter(|&name| name != stem)) {
                let last = pieces(module).next_back().unwrap_or_default();
                for &(mention, at) in by_piece.get(last).into_iter().flatten() {
                    let fit = self.0[mention].fit(at, module, extension);
                    let best = &mut best[mention];
                    if fit > best.fit {
                        *best = BestFit { fit, files: vec![file] };
                    } else if fit == best.fit {
                        best.files.push(file);
                    }
                }
            }
        }
        best
    }
}

/// The files that fit one mention best, by their places in the list of paths.
#[derive(Clone)]
struct BestFit {
    fit: Fit,
    files: Vec<usize>,
}

/// How much of a file's path is in a mention.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Fit {
    pieces: usize,
    has_extension: bool,
}

impl<'a> QueryMention<'a> {
    fn all_in(mut text: &'a str) -> impl Iterator<Item = Self> {
        let is_in_mention = |character: char| character.is_alphanumeric() || "_-./\\:".contains(character);
        let written = std::iter::from_fn(move || {
            let rest = &text[text.find(is_in_mention)?..];
            let (run, after) = rest.split_at(rest.find(|next| !is_in_mention(next)).unwrap_or(rest.len()));
            text = after;
            let (name, after) = rest.split_at(without_position(run).len());
            Some(Self { pieces: pieces(name).rev().take(MOST_PIECES).collect(), line: line_number(after) })
        });
        written.filter(|mention| mention.pieces.len() >= LEAST_FIT)
    }

    /// Compares this with a file, taking the piece `at` for the file's name.
    fn fit(&self, at: usize, module: &str, extension: &str) -> Fit {
        let (after, up_to_name) = self.pieces.split_at(at);
        let shared = up_to_name.iter().zip(pieces(module).rev()).take_while(|(said, real)| *said == real);
        let has_extension = after.last() == Some(&extension);
        Fit { pieces: shared.count() + usize::from(has_extension), has_extension }
    }
}

/// Returns `a.rs` of `a.rs:12:5`.
fn without_position(run: &str) -> &str {
    let mut colons = run.match_indices(':').map(|(at, _)| at);
    &run[..colons.find(|at| run[at + 1..].starts_with(char::is_numeric)).unwrap_or(run.len())]
}

fn line_number(after_name: &str) -> Option<usize> {
    let rest = LINE_MARKS.iter().find_map(|mark| after_name.strip_prefix(mark))?;
    rest.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}

fn pieces(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split(['/', '\\', '.', ':', ' ']).filter(|piece| !piece.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_and_its_line_are_read_from_the_traces_of_many_languages() {
        let frames = [
            ("shop/cart.py", "  File \"/srv/app/shop/cart.py\", line 12, in total"),
            ("shop/cart.rs", "thread 'main' panicked at shop/cart.rs:12:5:"),
            ("shop/cart.js", "    at total (file:///srv/shop/cart.js:12:5)"),
            ("shop/Cart.java", "\tat com.shop.Cart.total(Cart.java:12)"),
            ("shop/Cart.cs", "   at Shop.Cart.Total() in C:\\src\\shop\\Cart.cs(12,5)"),
            ("shop/cart.rb", "shop/cart.rb:12:in `total'"),
            ("shop/cart.php", "Fatal error in /var/www/shop/cart.php on line 12"),
        ];
        for (path, frame) in frames {
            let named = QueryMentions::within(frame).named([path, "shop/other.c"].into_iter());
            assert_eq!((named[0].line, named[1].certainty), (Some(12), 0.0), "{frame}");
        }
    }
}
