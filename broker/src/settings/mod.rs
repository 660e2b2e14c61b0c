//! Settings: their names, types and defaults. `docs/settings.md` describes each.

mod abilities;
mod endpoint;
mod environment;
mod layers;
mod mcp;
mod profile;
mod values;

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use snaga_shared::Appearance;

pub use abilities::Abilities;
pub use endpoint::{Endpoint, Key, models_at_hand};
pub use environment::Environment;
pub use layers::{Sources, is_about_the_folder, key_of};
pub use mcp::Server;
pub use profile::Profile;
pub use values::*;

macro_rules! settings {
    ($($key:literal => $field:ident: $type:ty = $default:expr;)*) => {
        #[derive(Clone, Debug)]
        pub struct Settings {
            $(pub $field: $type,)*
            /// The keys of the terminal UI, by the name of their action. Only a client knows which there are.
            pub keys: BTreeMap<String, String>,
            pub provider: Profile,
            pub profiles: BTreeMap<String, Profile>,
            pub servers: BTreeMap<String, Server>,
            /// What `model` and `side_model` come to in the session's environment, or why they come to nothing.
            pub main: Result<Endpoint, String>,
            pub side: Option<Endpoint>,
            /// What was accepted and will not do what its writer may expect.
            pub warnings: Vec<String>,
            pub is_trusted: bool,
        }

        impl Default for Settings {
            fn default() -> Self {
                Self {
                    $($field: $default,)*
                    keys: BTreeMap::new(),
                    provider: Profile::default(),
                    profiles: BTreeMap::new(),
                    servers: BTreeMap::new(),
                    main: Err("the settings could not be read".into()),
                    side: None,
                    warnings: Vec::new(),
                    is_trusted: false,
                }
            }
        }

        impl Settings {
            const KEYS: &[&str] = &[$($key),*];

            /// `None` if there is no such key.
            fn set(&mut self, key: &str, value: toml::Value) -> Option<Result<(), toml::de::Error>> {
                match key {
                    $($key => Some(value.try_into().map(|value| self.$field = value)),)*
                    _ => self.set_in_table(key, value),
                }
            }
        }
    };
}

settings! {
    "model" => model: Option<String> = None;
    "side_model" => side_model: Option<String> = None;
    "thinking" => thinking: Thinking = Thinking::Fast;
    "effort" => effort: Effort = Effort::Medium;
    "images.tier" => image_tier: Tier = Tier::Original;
    "provider.idle_timeout" => idle_timeout: TimeSpan = TimeSpan::seconds(300);
    "provider.retries" => retries: Option<Within<0, 1000>> = None;
    "provider.patience" => patience: TimeSpan = TimeSpan::seconds(12 * 3600);
    "permission" => permission: Permission = Permission::Auto;
    "execution" => execution: Execution = Execution::Sandbox;
    "mode" => mode: Mode = Mode::Execute;
    "network" => network: Network = Network::Restricted;
    "paths.read" => readable_paths: Vec<String> = Vec::new();
    "paths.write" => writable_paths: Vec<String> = Vec::new();
    "checkpoints" => checkpoints: bool = true;
    "theme" => theme: Theme = Theme::Classic;
    "git_bar" => git_bar: bool = true;
    "shell.timeout" => shell_timeout: TimeSpan = TimeSpan::seconds(600);
    "guides.agents_md" => agents_md: bool = true;
    "approval.timeout" => approval_timeout: Option<TimeSpan> = None;
    "limits.tokens" => token_limit: Option<Within<1, { i64::MAX as u64 }>> = None;
    "limits.cost" => cost_limit: Option<Amount> = None;
    "limits.time" => time_limit: Option<TimeSpan> = None;
    "limits.rounds" => round_limit: Within<1, 100_000> = Within(50);
    "mcp.timeout" => mcp_timeout: TimeSpan = TimeSpan::seconds(120);
    "notify.command" => notify_command: Option<String> = None;
    "notify.bell" => bell: bool = true;
    "fast" => fast: bool = false;
    "memory.passive" => passive_memory: bool = true;
    "memory.index" => memory_index: IndexSize = IndexSize(Some(20));
    "hints.recent" => recent_hints: bool = false;
    "hints.recent_count" => recent_count: Within<1, 30> = Within(10);
    "hints.continuity" => continuity: Continuity = Continuity::Medium;
    "hints.skills" => skill_hints: bool = false;
    "workdocs" => workdocs: Vec<String> = Vec::new();
    "context.window" => window: Option<Within<4_000, 100_000_000>> = None;
    "context.budget" => budget: Option<Within<2_000, 100_000_000>> = None;
    "context.auto" => auto_compact: bool = true;
    "context.threshold" => threshold: Option<Share> = None;
    "context.trigger" => trigger: Option<Within<1_000, 100_000_000>> = None;
    "context.headroom" => headroom: Within<0, 1_000_000> = Within(8192);
    "context.max_turns" => max_turns: Within<1, 1_000_000> = Within(50);
    "context.keep_turns" => keep_turns: Within<0, 1000> = Within(2);
    "context.keep_tail" => keep_tail: Share = Share(0.16);
    "context.form" => summary_form: SummaryForm = SummaryForm::Inject;
    "shallow.enabled" => shallow: bool = false;
    "shallow.trigger" => shallow_trigger: Within<0, 100_000_000> = Within(80_000);
    "shallow.keep_results" => shallow_keep_results: Within<0, 100_000> = Within(6);
    "shallow.keep_turns" => shallow_keep_turns: Within<0, 100_000> = Within(0);
    "shallow.every_calls" => shallow_every_calls: Within<1, 100_000> = Within(50);
    "shallow.max_per_round" => shallow_max_per_round: Within<1, 100_000> = Within(200);
}

impl Settings {
    pub fn appearance(&self) -> Appearance {
        Appearance { theme: self.theme.to_string(), git_bar: self.git_bar, keys: self.keys.clone() }
    }

    pub fn endpoint(&self) -> Result<&Endpoint> {
        self.main.as_ref().map_err(|cause| anyhow!("{cause}"))
    }

    pub fn window(&self) -> u64 {
        let general = self.window.map(|window| window.0);
        self.main
            .as_ref()
            .map_or(general.unwrap_or(endpoint::USUAL_WINDOW), |endpoint| endpoint.window(general))
    }

    /// A sub-agent may do no more than its lead, whatever its own settings say.
    pub fn keep_within(&mut self, lead: &Self) {
        self.permission = self.permission.min(lead.permission);
        self.mode = self.mode.min(lead.mode);
        self.execution = self.execution.min(lead.execution);
        self.network = self.network.min(lead.network);
        self.readable_paths.clone_from(&lead.readable_paths);
        self.writable_paths.clone_from(&lead.writable_paths);
    }

    pub fn uses_mcp(&self) -> bool {
        !self.fast && !self.servers.is_empty()
    }

    /// For summaries, memory and reviews.
    pub fn side_endpoint(&self) -> Result<&Endpoint> {
        self.side.as_ref().map_or_else(|| self.endpoint(), Ok)
    }

    /// How hard the model is asked to think, if it is and can.
    pub fn reasoning(&self) -> Option<Effort> {
        let can = self.main.as_ref().is_ok_and(|endpoint| endpoint.found.thinks != Some(false));
        (can && self.thinking == Thinking::Thinking).then_some(self.effort)
    }

    /// What is asked of the model that it cannot do.
    pub fn shortfalls(&self) -> Vec<String> {
        let Ok(Endpoint { model, found, .. }) = &self.main else { return Vec::new() };
        let shortfalls = [
            (found.tools == Some(false)).then(|| format!("{model} cannot call tools, so it can only talk.")),
            (self.thinking == Thinking::Thinking && found.thinks == Some(false))
                .then(|| format!("{model} cannot be asked to think, so it answers as it usually does.")),
        ];
        shortfalls.into_iter().flatten().collect()
    }

    /// The keys whose names the user chooses a part of.
    fn set_in_table(&mut self, key: &str, value: toml::Value) -> Option<Result<(), toml::de::Error>> {
        match key.split_once('.')? {
            ("keys", action) => {
                Some(value.try_into().map(|keys| drop(self.keys.insert(action.into(), keys))))
            }
            ("provider", key) if key != "model" => self.provider.set(key, value),
            ("mcp", key) => {
                let (name, key) = key.split_once('.')?;
                self.servers.entry(name.into()).or_default().set(key, value)
            }
            ("price", _) => self.provider.set(key, value),
            ("models", key) => {
                let (name, key) = Profile::split_key(key)?;
                self.profiles.entry(name.into()).or_default().set(key, value)
            }
            _ => None,
        }
    }
}
