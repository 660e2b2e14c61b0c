//! The part of `snaga doctor` that lists what was taken over from other agents' files, and what was not.

use std::path::Path;
use std::sync::Arc;

use snaga_shared::paths::Paths;
use snaga_shared::{Check, SessionId};

use crate::commands;
use crate::exec::Fence;
use crate::knowledge::guides::Guides;
use crate::knowledge::places::Places;
use crate::knowledge::roles::Roles;
use crate::knowledge::skills::Skills;
use crate::knowledge::{unused, workdocs, workflows};
use crate::settings::{Adoption, Adoptions, Environment, Settings};

/// Reads the files as a new session in `folder` would, so it may block. What is ignored comes last, and is no fault.
pub fn examine(paths: &Paths, folder: &Path, settings: Settings, environment: Environment) -> Vec<Check> {
    let fence = Arc::new(Fence::new(&settings, folder, paths, SessionId(0), &environment));
    let settings = Arc::new(settings);
    let places = Places::new(&paths.config, folder, settings.clone(), Arc::new(environment), fence);
    let skills = Skills::load(&places);

    let mut adoptions = Guides::load(&places, &[]).findings.adoptions;
    adoptions.append(&skills.adoptions());
    for card in skills.for_users().map(|skill| &skill.card).filter(|card| commands::is_built_in(&card.name)) {
        let name = &card.name;
        let why = format!("snaga has a command of that name; type //{name}");
        adoptions.ignore(&card.source.path, format!("the name /{name}"), why);
    }
    adoptions.append(&Roles::load(&places, &skills).adoptions());
    adoptions.append(&settings.adoptions);
    name_broken_documents(&places, folder, &settings, &mut adoptions);
    unused::survey(&places, &mut adoptions);

    let mut listed: Vec<_> = adoptions.iter().collect();
    listed.sort_by_key(|adoption| adoption.ignored_because.is_some());
    listed.dedup();
    listed.into_iter().map(|adoption| describe(adoption, &places.root)).collect()
}

fn name_broken_documents(places: &Places, folder: &Path, settings: &Settings, adoptions: &mut Adoptions) {
    for (file, cause) in workflows::broken(&places.config, folder) {
        adoptions.ignore(&file, "the workflow", cause);
    }
    for name in &settings.workdocs {
        if let Err(cause) = workdocs::read(folder, name) {
            adoptions.ignore(&places.root.join(name), "the workdoc", format!("{cause:#}"));
        }
    }
}

fn describe(Adoption { file, what, ignored_because }: &Adoption, root: &Path) -> Check {
    let file = file.strip_prefix(root).unwrap_or(file).display();
    let (name, found) = match ignored_because {
        None => ("taken over", format!("{file}: {what}")),
        Some(why) => ("ignored", format!("{file}: {what}, because {why}")),
    };
    Check { name: name.into(), found, fix: None }
}
