//! `/review`. The requests and the changes come from the log, so they are there whatever the model says.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context as _, Result};

use super::Turn;
use crate::knowledge::past;
use crate::record::{Chore, Record};
use crate::session::desk::Outlook;
use crate::side_calls;

impl Turn<'_> {
    pub async fn review(&self, outlook: Outlook, save: Option<PathBuf>) -> Result<()> {
        let state = &outlook.state;
        let context = self.desk.context(&outlook, None).await?;
        let write = async {
            side_calls::review::write(&self.session.side_model(&self.desk.settings).await?, &context).await
        };
        let Some(written) = self.stop.run_until_cancelled(write).await else { return Ok(()) };
        let (judged, usage) = written.unwrap_or_else(|error| {
            (format!("The model gave no review of decisions and open work: {error:#}."), Default::default())
        });
        let facts =
            past::outline(self.session.store(), self.session.id, &state.name, |seq| state.is_undone(seq))
                .await?;
        let mut text = format!("{facts}\n{}\n", judged.trim());
        if let Some(path) = &save {
            let saved = File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
            saved.with_context(|| format!("cannot write {}", path.display()))?;
            text += &format!("\nSaved as `{}`.", self.desk.workspace.show(path));
        }
        self.session
            .commit(Record::Concluded { chore: Chore::Review { save }, text, failed: false, usage })
            .await
            .map(drop)
    }
}
