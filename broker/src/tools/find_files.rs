use std::sync::Arc;

use anyhow::Result;
use futures_util::future::BoxFuture;
use serde::Deserialize;

use super::{Action, Effect, Output, Tool, Workbench, blocking, parse};

pub const TOOL: Tool = Tool {
    name: "find_files",
    description: "List files by name, leaving out ignored ones.",
    required: &[("pattern", "string", "glob, such as *.rs or src/**")],
    optional: &[("path", "string", "")],
    parse: parse::<FindFiles>,
};

const FILE_LIMIT: usize = 2000;

#[derive(Deserialize)]
struct FindFiles {
    pattern: String,
    path: Option<String>,
}

impl Action for FindFiles {
    fn effect(&self, Workbench { workspace, .. }: &Workbench) -> Effect {
        Effect::Read(workspace.resolve(self.path.as_deref().unwrap_or(".")))
    }

    fn run(
        self: Arc<Self>,
        Workbench { workspace, stop, .. }: Workbench,
    ) -> BoxFuture<'static, Result<Output>> {
        blocking(move || {
            let files = workspace.files(self.path.as_deref().unwrap_or("."), Some(&self.pattern), &stop)?;
            let names = files.take(FILE_LIMIT + 1).map(|path| workspace.show(&path)).collect();
            Ok(Output::listing(names, FILE_LIMIT, &stop))
        })
    }
}
