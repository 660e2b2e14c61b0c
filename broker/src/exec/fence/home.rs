//! What lies in a user's home: credentials, the caches of build tools, and files that run at login.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use uzers::os::unix::UserExt;

use super::OUTSIDE;
use super::rules::{Rules, real, real_below};
use crate::exec::sandbox::Access;
use crate::files;
use crate::settings::Environment;

const CREDENTIALS: &[&str] = &[
    ".Xauthority",
    ".aws",
    ".azure",
    ".bash_history",
    ".cache/huggingface/stored_tokens",
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude",
    ".claude.json",
    ".codex",
    ".docker",
    ".gem/credentials",
    ".gemini",
    ".git-credentials",
    ".gnupg",
    ".gradle/gradle.properties",
    ".kube",
    ".local/share/keyrings",
    ".m2/settings.xml",
    ".mozilla",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".password-store",
    ".pgpass",
    ".pki",
    ".pypirc",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    ".zsh_history",
];

const CREDENTIALS_IN_CONFIG: &[&str] = &[
    "BraveSoftware",
    "chromium",
    "containers/auth.json",
    "gcloud",
    "gh",
    "git/credentials",
    "github-copilot",
    "glab-cli",
    "google-chrome",
    "hub",
    "op",
    "rclone",
    "sops",
];

/// Variables that name a store, and the path from there.
const CREDENTIALS_BY_VARIABLE: [(&str, &str); 9] = [
    ("AWS_SHARED_CREDENTIALS_FILE", ""),
    ("CARGO_HOME", "credentials.toml"),
    ("DOCKER_CONFIG", ""),
    ("GNUPGHOME", ""),
    ("GOOGLE_APPLICATION_CREDENTIALS", ""),
    ("KUBECONFIG", ""),
    ("NETRC", ""),
    ("SSH_AUTH_SOCK", ""),
    ("XAUTHORITY", ""),
];

/// Root can read these.
const CREDENTIALS_OF_THE_SYSTEM: [&str; 7] = [
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/ssl/private",
    "/etc/ssh/ssh_host_ecdsa_key",
    "/etc/ssh/ssh_host_ed25519_key",
    "/etc/ssh/ssh_host_rsa_key",
];

/// Each with the variable that moves it.
const CACHES: [(&str, Option<&str>); 7] = [
    (".cache", Some("XDG_CACHE_HOME")),
    (".cargo", Some("CARGO_HOME")),
    (".gradle", Some("GRADLE_USER_HOME")),
    (".m2", None),
    (".npm", Some("npm_config_cache")),
    (".yarn/berry", Some("YARN_GLOBAL_FOLDER")),
    ("go", Some("GOPATH")),
];

const STARTUP_FILES: [&str; 7] =
    [".bash_login", ".bash_profile", ".bashrc", ".profile", ".zprofile", ".zshenv", ".zshrc"];

/// A session may set `HOME` to another folder, and this one still holds the user's keys.
static HOME_OF_THE_ACCOUNT: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| uzers::get_user_by_uid(uzers::get_effective_uid()).map(|user| real(user.home_dir())));

pub struct Home<'a> {
    folder: PathBuf,
    config: PathBuf,
    environment: &'a Environment,
}

impl<'a> Home<'a> {
    pub fn of(environment: &'a Environment) -> Self {
        let folder = named(environment, "HOME").or(HOME_OF_THE_ACCOUNT.clone()).unwrap_or("/".into());
        let config = named(environment, "XDG_CONFIG_HOME").unwrap_or_else(|| folder.join(".config"));
        Self { config: real(&config), folder, environment }
    }

    pub fn expand(&self, path: &str) -> PathBuf {
        files::with_home(path, &self.folder)
    }

    pub fn git_configs(&self) -> [PathBuf; 2] {
        [self.folder.join(".gitconfig"), self.config.join("git/config")]
    }

    pub fn hide_credentials(&self, rules: &mut Rules) {
        rules.show_surroundings(&self.folder);
        let mut places =
            vec![(self.folder.clone(), CREDENTIALS), (self.config.clone(), CREDENTIALS_IN_CONFIG)];
        if let Some(home) = HOME_OF_THE_ACCOUNT.as_ref().filter(|home| **home != self.folder) {
            places
                .extend([(home.clone(), CREDENTIALS), (real(&home.join(".config")), CREDENTIALS_IN_CONFIG)]);
        }
        let usual = places
            .iter()
            .flat_map(|(folder, names)| names.iter().map(|name| real_below(folder, name.as_ref())));
        let moved = CREDENTIALS_BY_VARIABLE.iter().filter_map(|(variable, rest)| {
            Some(real_below(&named(self.environment, variable)?, rest.as_ref()))
        });
        for store in usual.chain(moved).chain(CREDENTIALS_OF_THE_SYSTEM.map(PathBuf::from)) {
            // A history is often a link to `/dev/null`.
            if rules.at(&store).1.access != Access::Device {
                rules.set(&store, Access::Hidden, "it is a credential store");
            }
        }
        // A skill's scripts and references are for the agent.
        let skills = real_below(&self.folder, ".claude/skills".as_ref());
        if skills.is_dir() && skills.ends_with("skills") {
            rules.show(&skills);
        }
    }

    /// Returns the variables that move those which do not exist to the private `/tmp`.
    pub fn add_caches(&self, rules: &mut Rules) -> Vec<(OsString, OsString)> {
        let mut moved = Vec::new();
        for (usual, variable) in CACHES {
            let chosen = variable.and_then(|variable| named(self.environment, variable));
            let cache = chosen.unwrap_or_else(|| real_below(&self.folder, usual.as_ref()));
            let exists = cache.is_dir();
            if exists {
                rules.show_surroundings(&cache);
            }
            match (rules.at(&cache).1.access, variable) {
                (Access::Write, _) => {}
                (Access::Read, _) if exists => rules.set(&cache, Access::Cache, OUTSIDE),
                (_, Some(variable)) => {
                    moved.push((variable.into(), Path::new("/tmp/.home").join(usual).into()))
                }
                (_, None) => {}
            }
        }
        moved
    }

    /// This matters where the home is writable, as when it is the workspace.
    pub fn guard_startup_files(&self, rules: &mut Rules) {
        if rules.at(&self.folder).1.access == Access::Write {
            STARTUP_FILES.iter().for_each(|name| rules.guard(&self.folder.join(name), None));
        }
    }
}

fn named(environment: &Environment, variable: &str) -> Option<PathBuf> {
    let first = std::env::split_paths(environment.get(variable)?).next()?;
    first.is_absolute().then(|| real(&first))
}
