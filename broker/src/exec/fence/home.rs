//! What lies in a user's home: credentials, and files that run at login.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use uzers::os::unix::UserExt;

use super::resolver::Resolver;
use super::rules::Rules;
use crate::exec::sandbox::PathAccess;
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
    ".colima",
    ".docker",
    ".gem/credentials",
    ".gemini",
    ".git-credentials",
    ".gnupg",
    ".gradle/gradle.properties",
    ".kube",
    ".lima",
    ".local/share/keyrings",
    ".m2/settings.xml",
    ".mozilla",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".orbstack",
    ".password-store",
    ".pgpass",
    ".pki",
    ".pypirc",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".var/app",
    ".vault-token",
    ".zsh_history",
    "Library/Application Support/1Password",
    "Library/Application Support/BraveSoftware",
    "Library/Application Support/Firefox",
    "Library/Application Support/Google/Chrome",
    "Library/Application Support/Microsoft Edge",
    "Library/Application Support/com.vercel.cli",
    "Library/Application Support/pypoetry/auth.toml",
    "Library/Application Support/sops",
    "Library/Containers",
    "Library/Cookies",
    "Library/Group Containers",
    "Library/Keychains",
    "Library/Mail",
    "Library/Messages",
    "Library/Safari",
    "snap/brave",
    "snap/chromium",
    "snap/firefox",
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
    "microsoft-edge",
    "mozilla",
    "op",
    "opera",
    "rclone",
    "sops",
    "vivaldi",
];

/// Each variable names a place, and the store is at the given path from there.
const CREDENTIALS_BY_VARIABLE: [(&str, &str); 11] = [
    ("AWS_SHARED_CREDENTIALS_FILE", ""),
    ("CARGO_HOME", "credentials.toml"),
    ("CLAUDE_CONFIG_DIR", ""),
    ("CODEX_HOME", ""),
    ("DOCKER_CONFIG", ""),
    ("GNUPGHOME", ""),
    ("GOOGLE_APPLICATION_CREDENTIALS", ""),
    ("KUBECONFIG", ""),
    ("NETRC", ""),
    ("SSH_AUTH_SOCK", ""),
    ("XAUTHORITY", ""),
];

/// Root can read these.
const CREDENTIALS_OF_THE_SYSTEM: [&str; 8] = [
    "/Library/Keychains",
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/ssl/private",
    "/etc/ssh/ssh_host_ecdsa_key",
    "/etc/ssh/ssh_host_ed25519_key",
    "/etc/ssh/ssh_host_rsa_key",
];

const STARTUP_FILES: [&str; 7] =
    [".bash_login", ".bash_profile", ".bashrc", ".profile", ".zprofile", ".zshenv", ".zshrc"];

/// A session may set `HOME` to another folder, and this one still holds the user's keys.
static HOME_OF_THE_ACCOUNT: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let user = uzers::get_user_by_uid(uzers::get_effective_uid())?;
    Some(Resolver::default().real(user.home_dir()))
});

/// Both of a home's folders are real paths.
pub struct Home {
    folder: PathBuf,
    config: PathBuf,
    environment: Environment,
}

impl Home {
    pub fn of(environment: &Environment, resolver: &mut Resolver) -> Self {
        let folder = path_in("HOME", environment).or(HOME_OF_THE_ACCOUNT.clone()).unwrap_or("/".into());
        let folder = resolver.real(&folder);
        let config = path_in("XDG_CONFIG_HOME", environment).unwrap_or_else(|| folder.join(".config"));
        Self { config: resolver.real(&config), folder, environment: environment.clone() }
    }

    pub fn expand(&self, path: &str) -> PathBuf {
        files::with_home(path, &self.folder)
    }

    pub fn git_configs(&self) -> [PathBuf; 2] {
        [self.folder.join(".gitconfig"), self.config.join("git/config")]
    }

    pub fn hide_credentials(&self, rules: &mut Rules, resolver: &mut Resolver) {
        rules.show_surroundings(&self.folder);
        let mut stores = resolve_in(&self.folder, CREDENTIALS, resolver);
        stores.extend(resolve_in(&self.config, CREDENTIALS_IN_CONFIG, resolver));
        if let Some(home) = HOME_OF_THE_ACCOUNT.as_ref().filter(|home| **home != self.folder) {
            stores.extend(resolve_in(home, CREDENTIALS, resolver));
            let config = resolver.real(&home.join(".config"));
            stores.extend(resolve_in(&config, CREDENTIALS_IN_CONFIG, resolver));
        }
        for (variable, rest) in CREDENTIALS_BY_VARIABLE {
            stores.extend(path_in(variable, &self.environment).map(|path| resolver.real(&path.join(rest))));
        }
        stores.extend(CREDENTIALS_OF_THE_SYSTEM.map(PathBuf::from));
        for store in stores {
            // A history is often a link to `/dev/null`.
            if rules.access(&store) != PathAccess::Device {
                rules.set(&store, PathAccess::Hidden, "it is a credential store");
            }
        }
        // A skill's scripts and references are for the agent.
        for (variable, usual) in [("CLAUDE_CONFIG_DIR", ".claude"), ("CODEX_HOME", ".codex")] {
            let skills = resolver.real(&self.place(Some(variable), usual).join("skills"));
            if resolver.is_folder(&skills) && skills.ends_with("skills") {
                rules.show(&skills);
            }
        }
    }

    /// Returns the folder that `variable` names, or else the `usual` one within the home.
    pub fn place(&self, variable: Option<&str>, usual: &str) -> PathBuf {
        let chosen = variable.and_then(|variable| path_in(variable, &self.environment));
        chosen.unwrap_or_else(|| self.folder.join(usual))
    }

    /// This matters where the home is writable, as when it is the workspace.
    pub fn guard_startup_files(&self, rules: &mut Rules, resolver: &mut Resolver) {
        if rules.access(&self.folder) == PathAccess::Write {
            for name in STARTUP_FILES {
                rules.guard(&self.folder.join(name), None, resolver);
            }
        }
    }
}

/// Most of the names do not exist, which one listing of the real `folder` shows for all of them.
fn resolve_in(folder: &Path, names: &[&str], resolver: &mut Resolver) -> Vec<PathBuf> {
    resolver.list(folder);
    names.iter().map(|name| resolver.real(&folder.join(name))).collect()
}

/// Returns the first path in a variable, if that is absolute.
fn path_in(variable: &str, environment: &Environment) -> Option<PathBuf> {
    std::env::split_paths(environment.get(variable)?).next().filter(|first| first.is_absolute())
}
