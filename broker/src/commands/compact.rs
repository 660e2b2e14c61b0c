//! Commands that change what the model remembers.

use super::{Command, Effect, Entry, Values, View};
use crate::record::Chore;

pub const COMPACT: Command = Command {
    name: "compact",
    argument: "[FOCUS]",
    help: "Compact the context now; or preview, show, undo",
    values: Values::Fixed(&["preview", "show", "undo"]),
    entry: Entry::showing(4, "Compress conversation", View::fullness).sent(),
    run: |argument, _| {
        Ok(match argument {
            "preview" => Effect::PreviewCompaction,
            "show" => Effect::ShowCompaction,
            "undo" => Effect::Chore(Chore::UndoCompaction),
            focus => Effect::Chore(Chore::Compact {
                focus: (!focus.is_empty()).then(|| crate::text::head(focus, 1000).to_owned()),
            }),
        })
    },
    ..Command::PLAIN
};

pub const CLEAR: Command = Command {
    name: "clear",
    help: "Start a fresh thread; guides and pins stay",
    run: |_, _| Ok(Effect::Chore(Chore::Clear)),
    ..Command::PLAIN
};
