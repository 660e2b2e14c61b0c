//! Shows the model what hooks have made of the files that it is working on, so that its next edit fits.

use anyhow::Result;

use super::commands::{MOST_RECENT, watched, without_layout};
use super::{Recollection, TextFile};
use crate::record::{Parts, Sighting};
use crate::text;
use crate::tools::CallContext;
use crate::tools::comparison::Comparison;

/// The model is shown no more of all the differences together.
const DIFF_BYTES: usize = 6000;

const OTHERS_NAMED: usize = 20;

/// The files that the model has used last, with what it knows of each.
pub struct FilesInUse(Vec<(TextFile, Parts)>);

#[derive(Default)]
pub struct ChangesShown {
    /// This is empty if nothing has changed.
    pub text: String,
    pub seen: Vec<Sighting>,
}

impl FilesInUse {
    pub fn read(context: &CallContext) -> Result<Self> {
        let workspace = &context.workspace;
        let recollection = Recollection::of(context)?;
        let mut names = Vec::new();
        for used in recollection.sightings()? {
            if names.len() < MOST_RECENT && !names.contains(&used.name) {
                names.push(used.name);
            }
        }
        let paths = names.iter().map(|name| workspace.resolve(name));
        let readable = paths.filter(|real| workspace.fence.may_read_real(real).is_ok());
        let mut files = Vec::new();
        for file in readable.filter_map(|real| watched(&real, workspace)) {
            let parts = recollection.parts_seen(&file, &recollection.uses_of(&file.name)?)?;
            files.push((file, parts));
        }
        Ok(Self(files))
    }

    /// Compares the files with how they are now. `changed` names all that a checkpoint has found changed.
    pub fn show_changes(self, mut changed: Vec<String>, context: &CallContext) -> ChangesShown {
        let mut shown = ChangesShown::default();
        let mut room = DIFF_BYTES;
        for (old, parts) in self.0 {
            let Some(new) = watched(&old.real, &context.workspace).filter(|new| new.version != old.version)
            else {
                continue;
            };
            let name = &new.name;
            changed.retain(|other| other != name);
            let diff = Comparison::of(&old.text, &new.text).diff;
            if diff.len() <= room {
                room -= diff.len();
                shown.text += &format!("A hook has changed {name}:\n{}\n", diff.trim_end());
            } else if without_layout(&old.text).eq(without_layout(&new.text)) {
                shown.text +=
                    &format!("A hook has reformatted {name}. Read the lines that you quote in an edit.\n");
            } else {
                changed.insert(0, new.name);
                continue;
            }
            shown.seen.push(new.sighting(parts.after_edit(&old.text, &new.text)));
        }
        if !changed.is_empty() {
            let count = text::counted(changed.len(), "file");
            let names = changed[..changed.len().min(OTHERS_NAMED)].join(", ");
            shown.text +=
                &format!("Hooks have changed {count} that you must read again before an edit: {names}\n");
        }
        shown
    }
}
