//! Colours the code that is on screen. Grammars are slow to load and to run, so a thread does both,
//! from the first time that it is needed, and a row is drawn plain until its colours are known.

use std::sync::mpsc;
use std::thread;

use ratatui::text::Span;
use tokio::sync::oneshot;

use super::Row;
use super::code::Excerpt;
use super::syntax::{Colours, SyntaxParser, Token};

const LINES_KEPT: usize = 10_000;

struct Job {
    excerpt: Excerpt,
    answer: oneshot::Sender<Colours>,
}

#[derive(Default)]
pub struct Highlighter {
    known: Colours,
    worker: Option<mpsc::Sender<Job>>,
    /// There is one job at a time, so that none is done for code that has long scrolled by.
    awaited: Option<oneshot::Receiver<Colours>>,
}

impl Highlighter {
    pub fn colour(&mut self, mut row: Row) -> Row {
        let Some(excerpt) = row.code.take() else { return row };
        let Some(tokens) = self.known.get(&excerpt.snippet.lines[excerpt.line].key) else {
            self.ask(excerpt);
            return row;
        };
        let mut start = excerpt.start;
        for Span { content, style } in row.spans.split_off(row.spans.len().saturating_sub(excerpt.spans)) {
            let mut from = 0;
            for Token { end, ink } in tokens {
                let to = content.floor_char_boundary(end.saturating_sub(start));
                if to > from {
                    row.spans.push(Span::styled(content[from..to].to_owned(), style.patch(ink.style())));
                    from = to;
                }
            }
            row.spans.push(Span::styled(content[from..].to_owned(), style));
            start += content.len();
        }
        row
    }

    fn ask(&mut self, excerpt: Excerpt) {
        if self.awaited.is_none() {
            let (answer, awaited) = oneshot::channel();
            // Without a worker, code stays plain.
            let is_asked = self.worker.get_or_insert_with(start_worker).send(Job { excerpt, answer }).is_ok();
            self.awaited = is_asked.then_some(awaited);
        }
    }

    /// Returns when there are new colours to draw. Cancel-safe.
    pub async fn progress(&mut self) {
        let Some(awaited) = &mut self.awaited else { return std::future::pending().await };
        let colours = awaited.await.unwrap_or_default();
        self.awaited = None;
        if self.known.len() > LINES_KEPT {
            self.known.clear();
        }
        self.known.extend(colours);
    }
}

fn start_worker() -> mpsc::Sender<Job> {
    let (worker, jobs) = mpsc::channel::<Job>();
    let _ = thread::Builder::new().name("highlighter".into()).spawn(move || {
        let mut parser = SyntaxParser::load();
        for Job { excerpt, answer } in jobs {
            let _ = answer.send(parser.colours(&excerpt.snippet, excerpt.line));
        }
    });
    worker
}
