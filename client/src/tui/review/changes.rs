//! The changed files as one long page, with a window onto it and a cursor in that.

use std::collections::{HashMap, HashSet};

use snaga_shared::FileDiff;

use super::comment::{Comment, CommentPlace};
use super::file::{ChangedFile, FileRow};

/// So many rows stay in sight above and below the cursor.
const MARGIN: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    Back,
}

pub enum Search {
    Found,
    /// The next file to look in has yet to be fetched.
    Waits,
    Nowhere,
}

/// A row of a file.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub file: usize,
    pub row: usize,
}

#[derive(Default)]
pub struct Changes {
    pub files: Vec<ChangedFile>,
    pub cursor: Spot,
    pub top: Spot,
    /// The file whose hunks are needed and were not in the list.
    pub wanted: Option<String>,
    width: usize,
    height: usize,
}

impl Changes {
    /// Takes a new list. The window and the cursor stay with their files.
    pub fn replace(&mut self, files: Vec<FileDiff>) {
        let moved = |spot: Spot| {
            let path = self.files.get(spot.file).map(|file| &file.about.path);
            let kept = files.iter().position(|file| Some(&file.path) == path);
            let next = Spot { file: spot.file.min(files.len().saturating_sub(1)), row: 0 };
            kept.map_or(next, |file| Spot { file, ..spot })
        };
        [self.cursor, self.top] = [self.cursor, self.top].map(moved);
        let mut known: HashMap<_, _> =
            self.files.drain(..).map(|file| (file.about.path.clone(), file)).collect();
        let renew = |about: FileDiff| match known.remove(&about.path) {
            // Its old hunks stay on screen until the new ones have come, or the cursor would lose its row.
            Some(mut file) if about.diff.is_none() && file.about.diff.is_some() => {
                file.is_outdated = true;
                file
            }
            Some(mut file) => {
                file.set(about);
                file
            }
            None => ChangedFile::new(about),
        };
        self.files = files.into_iter().map(renew).collect();
    }

    /// Takes the hunks of one file. If they could not be had, they are not asked for again.
    pub fn complete(&mut self, path: &str, fetched: Option<FileDiff>) {
        self.wanted = None;
        if let Some(file) = self.files.iter_mut().find(|file| file.about.path == path) {
            let failed = || FileDiff {
                diff: Some(String::new()),
                remark: Some("cannot be shown".into()),
                ..file.about.clone()
            };
            file.set(fetched.filter(|fetched| fetched.diff.is_some()).unwrap_or_else(failed));
        }
    }

    pub fn show_comments(&mut self, comments: &[Comment]) {
        for file in &mut self.files {
            file.show_comments(comments);
        }
    }

    /// Fits the window to this size, and brings the cursor into it.
    pub fn resize(&mut self, width: usize, height: usize) {
        self.width = width;
        self.height = height;
        self.top = self.moved(self.top, 0);
        self.step(0);
    }

    pub fn page(&self) -> isize {
        self.height.saturating_sub(MARGIN).max(1) as isize
    }

    pub fn rows(&mut self, file: usize) -> &[FileRow] {
        self.files.get_mut(file).map_or(&[], |file| file.rows(self.width))
    }

    /// Has the hunks of a file fetched if they are missing, and returns whether they are.
    pub fn fetch_if_missing(&mut self, file: usize) -> bool {
        let missing = self.files.get(file).filter(|file| file.about.diff.is_none() || file.is_outdated);
        missing.map(|file| self.wanted.get_or_insert_with(|| file.about.path.clone())).is_some()
    }

    pub fn place(&mut self) -> Option<CommentPlace> {
        Some(self.files.get_mut(self.cursor.file)?.place(self.cursor.row, self.width))
    }

    /// Moves the cursor, and the window as far as it must.
    pub fn step(&mut self, rows: isize) {
        self.cursor = self.moved(self.cursor, rows);
        let margin = self.margin() as isize;
        // A heading at the top needs nothing above it.
        let highest = self.moved(self.cursor, -margin).max(Spot { row: 0, ..self.cursor });
        let lowest = self.moved(self.cursor, margin + 1 - self.height.max(1) as isize);
        self.top = self.top.max(lowest).min(highest);
    }

    /// Moves the window and the cursor together. At either end the cursor goes on alone.
    pub fn scroll(&mut self, rows: isize) {
        let below = self.moved(self.top, self.height as isize);
        if rows < 0 || below != self.moved(below, 1) {
            self.top = self.moved(self.top, rows);
        }
        self.step(rows);
    }

    pub fn go_to_file(&mut self, file: usize) {
        self.cursor = Spot { file: file.min(self.files.len().saturating_sub(1)), row: 0 };
        self.top = self.cursor;
    }

    pub fn go_to_next_file(&mut self, direction: Direction) {
        let Spot { file, row } = self.cursor;
        self.go_to_file(match direction {
            Direction::Forward => (file + 1) % self.files.len().max(1),
            Direction::Back if row > 0 => file,
            Direction::Back => file.checked_sub(1).unwrap_or(usize::MAX),
        });
    }

    pub fn go_to_end(&mut self) {
        self.cursor = Spot { file: self.files.len().saturating_sub(1), row: usize::MAX };
        self.step(-1);
    }

    /// Goes to the next run of changed lines, or to a file that has none to show.
    pub fn go_to_hunk(&mut self, direction: Direction) {
        let cursor = self.cursor;
        let files: Vec<_> = match direction {
            Direction::Forward => (cursor.file..self.files.len()).collect(),
            Direction::Back => (0..=cursor.file).rev().collect(),
        };
        for file in files {
            let starts = self.rows(file).iter().enumerate().filter(|(_, row)| row.starts_change);
            let mut spots: Vec<_> = starts.map(|(row, _)| Spot { file, row }).collect();
            if spots.is_empty() {
                spots.push(Spot { file, row: 0 });
            }
            let next = match direction {
                Direction::Forward => spots.into_iter().find(|spot| *spot > cursor),
                Direction::Back => spots.into_iter().rfind(|spot| *spot < cursor),
            };
            if let Some(next) = next {
                return self.jump(next);
            }
        }
    }

    /// Goes to the next path or line that has `query`, which is in lower case, and on around the end.
    pub fn search(&mut self, query: &str, direction: Direction) -> Search {
        let count = self.files.len();
        let cursor = self.cursor;
        for passed in (0..=count).take_while(|_| count > 0) {
            let file = match direction {
                Direction::Forward => (cursor.file + passed) % count,
                Direction::Back => (cursor.file + count - passed % count) % count,
            };
            if self.fetch_if_missing(file) {
                return Search::Waits;
            }
            let mut spots = self.matches(file, query).into_iter().map(|row| Spot { file, row });
            let next = match direction {
                Direction::Forward => spots.find(|spot| passed > 0 || *spot > cursor),
                Direction::Back => spots.rfind(|spot| passed > 0 || *spot < cursor),
            };
            if let Some(next) = next {
                self.jump(next);
                return Search::Found;
            }
        }
        Search::Nowhere
    }

    /// Returns the rows of a file at which a match begins. A file without any is not laid out.
    fn matches(&mut self, file: usize, query: &str) -> Vec<usize> {
        let has_query = |text: &str| text.to_lowercase().contains(query);
        let searched = &self.files[file];
        let mut rows = Vec::from_iter(has_query(&searched.about.path).then_some(0));
        let lines = searched.lines().enumerate().filter(|(_, line)| line.get(1..).is_some_and(has_query));
        let mut lines: HashSet<_> = lines.map(|(index, _)| index).collect();
        if !lines.is_empty() {
            let all = self.rows(file).iter().enumerate();
            rows.extend(
                all.filter(|(_, row)| row.line.is_some_and(|line| lines.remove(&line.index)))
                    .map(|(at, _)| at),
            );
        }
        rows
    }

    /// Puts the cursor there, and near the top unless it is well in sight.
    fn jump(&mut self, spot: Spot) {
        self.cursor = spot;
        if spot < self.top || spot > self.moved(self.top, (self.height * 2 / 3) as isize) {
            self.top = self.moved(spot, -((self.height / 4) as isize)).max(Spot { row: 0, ..spot });
        }
    }

    fn margin(&self) -> usize {
        MARGIN.min(self.height.saturating_sub(1) / 2)
    }

    /// Returns the spot so many rows below `from`, or above it, as far as there are any.
    pub fn moved(&mut self, from: Spot, rows: isize) -> Spot {
        let mut file = from.file;
        let last_row = self.rows(file).len().saturating_sub(1);
        let mut row = (from.row.min(last_row) as isize).saturating_add(rows);
        while row < 0 && file > 0 {
            file -= 1;
            row += self.rows(file).len() as isize;
        }
        while row >= self.rows(file).len() as isize && file + 1 < self.files.len() {
            row -= self.rows(file).len() as isize;
            file += 1;
        }
        Spot { file, row: (row.max(0) as usize).min(self.rows(file).len().saturating_sub(1)) }
    }
}
