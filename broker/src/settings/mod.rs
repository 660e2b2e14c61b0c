//! Settings: their names, types and defaults, and who may change them.
//! `docs/settings.md` describes each.

mod abilities;
mod adoptions;
mod claude_rules;
mod endpoint;
mod environment;
mod file;
mod file_wishes;
mod hook_files;
mod hooks;
mod host_lists;
mod hosts;
mod json_fields;
mod layers;
mod listing;
mod lists;
mod logins;
mod mcp;
mod profile;
mod provider;
mod provider_keys;
mod resolution;
mod rule_lists;
#[cfg(test)]
mod tests;
mod thinking;
mod trust;
mod trusted_files;
mod values;
mod warnings;

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use snaga_shared::{Appearance, Failure, FailureCode};

pub use abilities::{Abilities, Lesson};
pub use adoptions::{Adoption, Adoptions};
pub use claude_rules::rules_for_tool;
pub use endpoint::{Endpoint, Key};
pub use environment::{Environment, HOLDER_VARIABLE};
pub use hook_files::{PROJECT_HOOK_FILES, hooks_and_allowances_in, own_hook_files};
pub use hooks::{Condition, Hook, HookEvent, Hooks, Maker, script_run_by, with_places_named};
pub use host_lists::{HostEntry, HostLists};
pub use hosts::{Destination, Host, HostPattern};
pub use layers::{Sources, is_about_the_folder, key_of};
pub use listing::{Listing, Prices};
pub use logins::{Login, Logins, McpLogin, SignIn};
pub use mcp::{McpServerConfig, OAuthConfig};
pub use profile::Profile;
pub use provider::{KeyHeader, Provider};
pub use resolution::models_at_hand;
pub use thinking::Reasoning;
pub use trusted_files::{ProjectTrust, TrustedFile};
pub use values::*;
pub use warnings::{ProjectFile, Warning, Warnings};

use thinking::EffortChoice;
use trust::Trust::{Anyone, OnlyToTighten, Trusted, WithoutCostLimit};
use trust::{NewValue, NotSet, higher, lower};

use crate::rules::RuleSet;

macro_rules! settings {
    ($($key:literal => $field:ident: $type:ty = $default:expr, $trust:expr;)*) => {
        #[derive(Clone, Debug)]
        pub struct Settings {
            $(pub $field: $type,)*
            /// The terminal UI binds these keys, by the name of their action.
            pub keys: BTreeMap<String, String>,
            pub logins: Logins,
            pub rules: RuleSet,
            pub hosts: HostLists,
            pub hooks: Hooks,
            pub provider: Profile,
            pub profiles: BTreeMap<String, Profile>,
            pub servers: BTreeMap<String, McpServerConfig>,
            /// This is what `model` comes to in the session's environment, or why it comes to nothing.
            pub main: Result<Endpoint, String>,
            pub side: Option<Endpoint>,
            pub warnings: Warnings,
            pub adoptions: Adoptions,
            pub trust: ProjectTrust,
            /// This is what `fallback_model` comes to, until it takes the place of `main`.
            pub fallback: Option<Endpoint>,
            /// `main` is the fallback, and stands in for the model of this name.
            pub stands_in_for: Option<String>,
        }

        impl Default for Settings {
            fn default() -> Self {
                Self {
                    $($field: $default,)*
                    keys: BTreeMap::new(),
                    logins: Logins::default(),
                    rules: RuleSet::default(),
                    hosts: HostLists::default(),
                    hooks: Hooks::default(),
                    provider: Profile::default(),
                    profiles: BTreeMap::new(),
                    servers: BTreeMap::new(),
                    main: Err("the settings could not be read".into()),
                    side: None,
                    warnings: Warnings::default(),
                    adoptions: Adoptions::default(),
                    trust: ProjectTrust::default(),
                    fallback: None,
                    stands_in_for: None,
                }
            }
        }

        impl Settings {
            const KEYS: &[&str] = &[$($key),*];

            fn set(&mut self, key: &str, value: NewValue) -> Result<(), NotSet> {
                match key {
                    $($key => value.store(&mut self.$field, $trust),)*
                    _ => self.set_in_open_table(key, value),
                }
            }
        }
    };
}

// The last column says what an untrusted project may do with the key. Besides what guards the user's
// files and keys, `Trusted` covers the limits and how often a request is repeated. `workdocs` can send any
// file of the project, such as an ignored `.env`, and `approval.timeout` takes a question away from the user.
settings! {
    "model" => model: Option<String> = None, WithoutCostLimit;
    "side_model" => side_model: Option<String> = None, WithoutCostLimit;
    "fallback_model" => fallback_model: Option<String> = None, WithoutCostLimit;
    "thinking" => thinking: Thinking = Thinking::Auto, OnlyToTighten(lower);
    "effort" => effort: EffortChoice = EffortChoice(None), OnlyToTighten(EffortChoice::is_less);
    "images.tier" => image_tier: ImageTier = ImageTier::Original, OnlyToTighten(higher);
    "provider.idle_timeout" => idle_timeout: TimeSpan = TimeSpan::seconds(300), Trusted;
    "provider.retries" => retries: Option<Within<0, 1000>> = None, Trusted;
    "provider.patience" => patience: TimeSpan = TimeSpan::seconds(12 * 3600), Trusted;
    "cache.warm" => warm_cache: bool = true, OnlyToTighten(lower);
    "permission" => permission: Permission = Permission::Auto, OnlyToTighten(lower);
    "execution" => execution: Execution = Execution::Sandbox, OnlyToTighten(lower);
    "mode" => mode: Mode = Mode::Execute, OnlyToTighten(lower);
    "network" => network: Network = Network::Restricted, OnlyToTighten(lower);
    "paths.read" => readable_paths: Vec<String> = Vec::new(), Trusted;
    "paths.write" => writable_paths: Vec<String> = Vec::new(), Trusted;
    "checkpoints" => checkpoints: bool = true, OnlyToTighten(higher);
    "theme" => theme: Theme = Theme::Classic, Anyone;
    "git_bar" => git_bar: bool = true, Anyone;
    "vim" => vim: bool = false, Trusted;
    "shell.timeout" => shell_timeout: TimeSpan = TimeSpan::seconds(600), Anyone;
    "shell.pass_keys" => passed_keys: Vec<String> = Vec::new(), Trusted;
    "guides.agents_md" => agents_md: bool = true, Anyone;
    "approval.timeout" => approval_timeout: Option<TimeSpan> = None, Trusted;
    "limits.tokens" => token_limit: Option<Within<1, { i64::MAX as u64 }>> = None, Trusted;
    "limits.cost" => cost_limit: Option<Amount> = None, Trusted;
    "limits.time" => time_limit: Option<TimeSpan> = None, Trusted;
    "limits.rounds" => round_limit: Within<1, 100_000> = Within(50), Trusted;
    "mcp.timeout" => mcp_timeout: TimeSpan = TimeSpan::seconds(120), Trusted;
    "mcp.adopt" => adopts_servers: bool = true, Trusted;
    "notify.command" => notify_command: Option<String> = None, Trusted;
    "notify.bell" => bell: bool = true, Anyone;
    "notify.desktop" => desktop_notices: bool = true, Anyone;
    "worktree.setup" => worktree_setup: Option<String> = None, Trusted;
    "land.check" => land_check: Option<String> = None, Trusted;
    "fast" => fast: bool = false, OnlyToTighten(lower);
    "memory.passive" => passive_memory: bool = true, OnlyToTighten(lower);
    "memory.index" => memory_index: IndexSize = IndexSize(Some(20)), OnlyToTighten(lower);
    "hints.recent" => recent_hints: bool = false, Anyone;
    "hints.recent_count" => recent_count: Within<1, 30> = Within(10), Anyone;
    "hints.continuity" => continuity: Continuity = Continuity::Medium, Anyone;
    "hints.skills" => skill_hints: bool = false, Anyone;
    "workdocs" => workdocs: Vec<String> = Vec::new(), Trusted;
    "context.window" => window: Option<Within<4_000, 100_000_000>> = None, Anyone;
    "context.budget" => budget: Option<Within<2_000, 100_000_000>> = None, Anyone;
    "context.auto" => auto_compact: bool = true, Anyone;
    "context.threshold" => threshold: Option<Share> = None, Anyone;
    "context.trigger" => trigger: Option<Size<1_000>> = None, Anyone;
    "context.headroom" => headroom: Within<0, 1_000_000> = Within(8192), Anyone;
    "context.max_turns" => max_turns: Within<1, 1_000_000> = Within(50), Anyone;
    "context.keep_turns" => keep_turns: Within<0, 1000> = Within(2), Anyone;
    "context.keep_tail" => keep_tail: Share = Share(0.16), Anyone;
    "context.form" => summary_form: SummaryForm = SummaryForm::Inject, Anyone;
    "shallow.enabled" => shallow: Option<bool> = None, Anyone;
    "shallow.trigger" => shallow_trigger: Option<Size<0>> = None, Anyone;
    "shallow.keep_results" => shallow_keep_results: Within<0, 100_000> = Within(2), Anyone;
    "shallow.keep_turns" => shallow_keep_turns: Within<0, 100_000> = Within(0), Anyone;
    "shallow.every_calls" => shallow_every_calls: Option<Within<1, 100_000>> = None, Anyone;
    "shallow.max_per_round" => shallow_max_per_round: Within<1, 100_000> = Within(200), Anyone;
}

impl Settings {
    pub fn appearance(&self) -> Appearance {
        Appearance {
            theme: self.theme.to_string(),
            git_bar: self.git_bar,
            vim: self.vim,
            no_notices: !self.desktop_notices,
            keys: self.keys.clone(),
        }
    }

    pub fn endpoint(&self) -> Result<&Endpoint> {
        self.main.as_ref().map_err(|cause| anyhow!("{cause}"))
    }

    /// Yields every model that the session may ask.
    pub fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        self.main.iter().chain(&self.side).chain(&self.fallback)
    }

    /// Fails if `limits.cost` is set, and the session may ask a model whose cost would not be known.
    pub fn check_cost_limit(&self) -> Result<(), Failure> {
        let unpriced =
            self.cost_limit.and_then(|_| self.endpoints().find(|endpoint| !endpoint.has_known_cost()));
        let Some(endpoint) = unpriced else { return Ok(()) };
        let why = if endpoint.is_on_plan() { "runs on a ChatGPT plan" } else { "has no known price" };
        Err(FailureCode::Invalid.because(format!(
            "limits.cost cannot apply, because {} {why}. Set price.input and price.output for it (0 if it is free), \
             or price.reported if its server reports the cost, or use limits.tokens instead",
            endpoint.model
        )))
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
        self.rules.keep_within(&lead.rules);
        self.hosts.keep_within(&lead.hosts);
        self.readable_paths.clone_from(&lead.readable_paths);
        self.writable_paths.clone_from(&lead.writable_paths);
    }

    /// Yields the variables that no program of the session may get.
    fn secret_variables(&self) -> impl Iterator<Item = &str> {
        resolution::key_variables(self)
    }

    /// Whoever turns automatic compaction off wants the context left alone, unless they say otherwise.
    pub fn prunes(&self) -> bool {
        self.shallow.unwrap_or(self.auto_compact)
    }

    pub fn uses_mcp(&self) -> bool {
        !self.fast && self.servers.values().any(McpServerConfig::should_run)
    }

    /// Returns the model for summaries, memory and reviews.
    pub fn side_endpoint(&self) -> Result<&Endpoint> {
        self.side.as_ref().map_or_else(|| self.endpoint(), Ok)
    }

    /// Puts the fallback in the place of the main model, if there is one and `model` names the main one.
    pub fn fall_back_from(&mut self, model: &str) {
        let is_out = self.main.as_ref().is_ok_and(|main| main.model == model);
        if let Some(fallback) = self.fallback.take_if(|_| is_out) {
            self.main = Ok(fallback);
            self.stands_in_for = Some(model.to_owned());
        }
    }

    /// Lists what is asked of the model that it cannot do.
    pub fn shortfalls(&self) -> Vec<String> {
        let Ok(Endpoint { model, found, .. }) = &self.main else { return Vec::new() };
        let shortfalls = [
            (found.tools == Some(false)).then(|| format!("{model} cannot call tools, so it can only talk.")),
            (self.thinking == Thinking::Always && found.thinks == Some(false))
                .then(|| format!("{model} cannot be asked to think, so it answers as it usually does.")),
        ];
        shortfalls.into_iter().flatten().collect()
    }

    /// Sets a key whose name the writer chooses a part of.
    fn set_in_open_table(&mut self, key: &str, value: NewValue) -> Result<(), NotSet> {
        let (table, rest) = key.split_once('.').ok_or(NotSet::UnknownKey)?;
        match table {
            // A binding could make an everyday key approve a call, or take away the one that interrupts.
            "keys" => value.store_text(&mut self.keys, rest, Trusted),
            "provider" if rest != "model" => self.provider.set(rest, value),
            "rules" => rule_lists::add(&mut self.rules, rest, value),
            "hosts" => self.hosts.add(rest, value),
            "price" => self.provider.set(key, value),
            "mcp" => {
                let (name, key) = rest.split_once('.').ok_or(NotSet::UnknownKey)?;
                value.store_in_trusted_table(&mut self.servers, name, |server, value| server.set(key, value))
            }
            "models" => {
                let (name, key) = Profile::split_key(rest).ok_or(NotSet::UnknownKey)?;
                value.store_in_trusted_table(&mut self.profiles, name, |profile, value| {
                    profile.set(key, value)
                })
            }
            _ => Err(NotSet::UnknownKey),
        }
    }
}
