//! Keeps the values of passwords, tokens and keys from models, from guests and out of the store.
//!
//! Secrets are [`recognise`]d in the environment and in the files that [`discovery`] finds. A project's
//! [`Vault`] remembers them, and its [`Mask`] puts `[secret:NAME]` in their place in any text.

mod discovery;
mod fields;
mod file_names;
mod mask;
mod names;
mod recognise;
mod restore;
mod screens;
mod shapes;
mod stream;
mod surveys;
mod vault;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub use self::file_names::holds_secrets;
pub use self::mask::{Mask, Secret};
pub use self::stream::MaskedStream;
pub use self::vault::{Vault, mask_of_all_projects};
use crate::files;
use crate::panics::lock;
use crate::settings::{Environment, Logins, Settings};

/// A look at the project's files that is no older than this serves the step that follows it.
const RECENT: Duration = Duration::from_millis(50);

/// One session's way to its project's secrets.
pub struct Secrets {
    vault: Arc<Vault>,
    /// This is the root of the project's main checkout.
    project: PathBuf,
    looked_at: Mutex<Option<Instant>>,
}

impl Secrets {
    pub fn of_project(project: PathBuf) -> Self {
        Self { vault: Vault::of(&project), project, looked_at: Mutex::default() }
    }

    /// Returns the mask for all that is known now.
    pub fn mask(&self) -> Arc<Mask> {
        self.vault.mask()
    }

    pub fn learn(&self, found: impl IntoIterator<Item = Secret>) {
        // A password that is also the project's name would make nonsense of every path.
        let project = self.project.to_string_lossy();
        self.vault.learn(found.into_iter().filter(|secret| !project.contains(&secret.as_written())));
    }

    /// Learns the secrets of the environment, and of the files in these folders that have changed. It blocks.
    pub fn look_around(&self, environment: &Environment, folders: &[&Path]) {
        let began = Instant::now();
        let variables = environment.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        self.learn(variables.flat_map(|(name, value)| recognise::in_variable(name, value)));
        let mut roots = [folders, &[&self.project]].concat();
        roots.dedup();
        for root in roots {
            let discovery = surveys::discovery_of(&self.project, root);
            // It stays locked until the vault knows, or another session would find nothing new and go ahead.
            let mut discovery = lock(&discovery);
            // A file may have been unreadable, or have had a template that held the same values.
            if lock(&self.looked_at).is_none() {
                discovery.forget_files();
            }
            self.learn(discovery.changed_files(root).iter().flat_map(|path| in_file(path)));
        }
        *lock(&self.looked_at) = Some(began);
    }

    pub fn has_just_looked(&self) -> bool {
        lock(&self.looked_at).is_some_and(|at| at.elapsed() < RECENT)
    }

    /// Learns the secrets of a file that is about to be shown, wherever it lies. It blocks.
    pub fn look_at(&self, path: &Path) {
        if holds_secrets(path) {
            self.learn(in_file(path));
        }
    }

    /// Does the same for a file whose bytes have been read.
    pub fn look_at_bytes(&self, path: &Path, bytes: &[u8]) {
        if holds_secrets(path) {
            self.learn(in_bytes(path, bytes));
        }
    }

    /// Learns what a patch shows of files with secrets, such as a value that was replaced long ago.
    pub fn look_at_patch(&self, text: &str) {
        self.learn(recognise::in_patch(text));
    }

    /// Learns what a person's command is about to write to a file with secrets, if it names one.
    pub fn look_at_command(&self, command: &str) {
        let mut words = command.split(|c: char| c.is_whitespace() || "<>;|&'\"".contains(c)).map(Path::new);
        if let Some(path) = words.find(|word| holds_secrets(word)) {
            self.learn(recognise::in_file(path, command.replace(">>", " >>").as_bytes()));
        }
    }

    /// Learns the models' keys, and what the settings give to servers.
    pub fn look_at_settings(&self, settings: &Settings) {
        let mut found = Vec::new();
        for endpoint in settings.endpoints() {
            found.extend(endpoint.key.iter().flat_map(|key| recognise::in_variable("MODEL_API_KEY", &key.0)));
        }
        let client_secrets = settings.servers.values().flat_map(|server| &server.oauth.client_secret);
        found.extend(client_secrets.flat_map(|secret| recognise::in_variable("MCP_CLIENT_SECRET", secret)));
        self.look_at_logins(&settings.logins);
        let of_models =
            settings.profiles.values().chain([&settings.provider]).map(|profile| &profile.headers);
        let of_servers = settings.servers.values().flat_map(|server| [&server.env, &server.headers]);
        found.extend(
            of_models.chain(of_servers).flatten().flat_map(|(name, it)| recognise::in_variable(name, it)),
        );
        self.learn(found);
    }

    pub fn look_at_logins(&self, logins: &Logins) {
        self.learn(logins.secrets().flat_map(|(name, value)| recognise::in_variable(name, value)));
    }

    /// Masks a text from anywhere, which may be a patch.
    pub fn mask_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.look_at_patch(text);
        self.mask().text(text)
    }
}

fn in_file(path: &Path) -> Vec<Secret> {
    files::read_bytes(path, recognise::FILE_LIMIT).map(|bytes| in_bytes(path, &bytes)).unwrap_or_default()
}

fn in_bytes(path: &Path, bytes: &[u8]) -> Vec<Secret> {
    let mut found = recognise::in_file(path, bytes);
    if !found.is_empty() {
        // What has been copied from a template, and not filled in, is in the repository for all to read.
        let read = |template: PathBuf| {
            Some(files::text_of(&files::read_bytes(&template, recognise::FILE_LIMIT).ok()?))
        };
        let templates: String = file_names::templates_of(path).filter_map(read).collect();
        found.retain(|secret| shapes::is_random(&secret.value) || !templates.contains(&secret.as_written()));
    }
    found
}
