//! Turns the session files of Claude Code, Codex and pi into records.
//!
//! A file is read twice, a line at a time. The first pass learns which branch the conversation ended on, and
//! which secrets it has shown. The second translates the lines of that branch.

mod calls;
mod claude;
mod codex;
mod dialect;
mod item;
mod lines;
mod listing;
mod pi;
mod secrets;
mod source;
mod transcript;
mod tree;

use anyhow::{Result, ensure};

pub use self::listing::list;
use self::secrets::SecretFinder;
pub use self::source::SessionSource;
pub use self::transcript::Destination;
use self::transcript::Transcript;
use self::tree::Tree;
use crate::store::ImportBatch;
use crate::text::{counted, grouped};

/// The first pass takes about so many percent of the time.
const FIRST_PASS: u8 = 15;

/// Further bad lines are only counted.
const FLAWS_NAMED: usize = 10;

/// Hands the conversation to `keep` in batches, and returns a sentence on each thing that it has left out.
///
/// `on_progress` gets a percentage. An error of either function ends the work. It blocks.
pub fn translate(
    source: &SessionSource,
    destination: Destination,
    mut keep: impl FnMut(ImportBatch) -> Result<()>,
    mut on_progress: impl FnMut(u8) -> Result<()>,
) -> Result<Vec<String>> {
    let mut tree = Tree::default();
    let mut finder = SecretFinder::new(destination.secrets, destination.workspace);
    let mut flaws = Vec::new();
    let mut flaw_count = 0;
    source.read(|read| {
        if let Some(flaw) = read.flaw {
            flaw_count += 1;
            if flaws.len() < FLAWS_NAMED {
                flaws.push(format!("Line {} of {} {flaw}.", grouped(read.number), read.file.display()));
            }
        }
        read.line.items.iter().for_each(|item| finder.look_at(item));
        on_progress(read.percent_of(FIRST_PASS))?;
        tree.add(read.line.place);
        Ok(())
    })?;

    let mut is_kept = tree.into_kept_lines();
    let mut transcript = Transcript::new(destination, source.folder.clone(), source.began);
    let mut abandoned = 0;
    source.read(|read| {
        let percent = FIRST_PASS + read.percent_of(100 - FIRST_PASS);
        match is_kept.next() {
            Some(Some(true)) => transcript.add(read.line.items, read.at),
            Some(Some(false)) => abandoned += read.line.items.iter().filter(|it| it.is_message()).count(),
            Some(None) | None => {}
        }
        transcript.take_full_batch().map_or(Ok(()), &mut keep)?;
        on_progress(percent)
    })?;

    let ending = transcript.finish();
    ensure!(ending.has_conversation, "it holds no conversation. {}", flaws.join(" "));
    keep(ending.batch)?;

    let mut omissions = Vec::from_iter(source.missing_start.clone());
    omissions.extend(flaws);
    if flaw_count > FLAWS_NAMED {
        omissions.push(format!("Left out {} as well.", counted(flaw_count - FLAWS_NAMED, "more bad line")));
    }
    if abandoned > 0 {
        let messages = counted(abandoned, "message");
        omissions
            .push(format!("Left out {messages} that you took back or branched away from, with the replies."));
    }
    omissions.extend(ending.omissions);
    Ok(omissions)
}
