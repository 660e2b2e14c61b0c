//! Settings: their names, types and defaults. `docs/settings.md` describes each.

mod endpoint;
mod environment;
mod layers;
mod values;

use std::collections::BTreeMap;

use snaga_shared::{Appearance, Usage};

pub use endpoint::Endpoint;
pub use environment::Environment;
pub use layers::{Sources, key_of};
pub use values::*;

macro_rules! settings {
    ($($key:literal => $field:ident: $type:ty = $default:expr;)*) => {
        #[derive(Clone, Debug)]
        pub struct Settings {
            $(pub $field: $type,)*
            /// The keys of the terminal UI, by the name of their action. Only a client knows which there are.
            pub keys: BTreeMap<String, String>,
            /// What was accepted and will not do what its writer may expect.
            pub warnings: Vec<String>,
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($field: $default,)* keys: BTreeMap::new(), warnings: Vec::new() }
            }
        }

        impl Settings {
            const KEYS: &[&str] = &[$($key),*];

            /// `None` if there is no such key.
            fn set(&mut self, key: &str, value: toml::Value) -> Option<Result<(), toml::de::Error>> {
                match key {
                    $($key => Some(value.try_into().map(|value| self.$field = value)),)*
                    _ => key.strip_prefix("keys.").map(|action| {
                        value.try_into().map(|keys| drop(self.keys.insert(action.to_owned(), keys)))
                    }),
                }
            }
        }
    };
}

settings! {
    "model" => model: Option<String> = None;
    "provider.api" => api: Option<Api> = None;
    "provider.url" => url: Option<BaseUrl> = None;
    "provider.key_env" => key_env: Option<String> = None;
    "provider.max_output" => max_output: Option<Within<1, 1_000_000>> = None;
    "provider.idle_timeout" => idle_timeout: Span = Span::seconds(300);
    "provider.retries" => retries: Option<Within<0, 1000>> = None;
    "provider.patience" => patience: Span = Span::seconds(12 * 3600);
    "permission" => permission: Permission = Permission::Auto;
    "execution" => execution: Execution = Execution::Sandbox;
    "mode" => mode: Mode = Mode::Execute;
    "network" => network: Network = Network::Restricted;
    "paths.read" => readable_paths: Vec<String> = Vec::new();
    "paths.write" => writable_paths: Vec<String> = Vec::new();
    "theme" => theme: Theme = Theme::Classic;
    "shell.timeout" => shell_timeout: Span = Span::seconds(600);
    "guides.agents_md" => agents_md: bool = true;
    "approval.timeout" => approval_timeout: Option<Span> = None;
    "limits.tokens" => token_limit: Option<Within<1, { i64::MAX as u64 }>> = None;
    "limits.cost" => cost_limit: Option<Amount> = None;
    "limits.time" => time_limit: Option<Span> = None;
    "notify.command" => notify_command: Option<String> = None;
    "notify.bell" => bell: bool = true;
    "fast" => fast: bool = false;
    "context.window" => window: Within<4_000, 100_000_000> = Within(128_000);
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
    "price.input" => input_price: Option<Amount> = None;
    "price.output" => output_price: Option<Amount> = None;
    "price.cached" => cached_price: Option<Amount> = None;
    "price.cache_written" => cache_written_price: Option<Amount> = None;
}

impl Settings {
    pub fn appearance(&self) -> Appearance {
        Appearance { theme: self.theme.to_string(), keys: self.keys.clone() }
    }

    /// In dollars: what the provider reported, or else what the configured prices make it.
    pub fn cost(&self, usage: &Usage) -> Option<f64> {
        let priced = || {
            let (input, output) = (self.input_price?, self.output_price?);
            let plain = usage.input.saturating_sub(usage.cached).saturating_sub(usage.cache_written);
            let items = [
                (plain, input),
                (usage.cached, self.cached_price.unwrap_or(input)),
                (usage.cache_written, self.cache_written_price.unwrap_or(input)),
                (usage.output, output),
            ];
            Some(items.iter().map(|(tokens, per_million)| *tokens as f64 * per_million.0 / 1e6).sum())
        };
        usage.cost.or_else(priced)
    }
}

/// A key whose feature this version lacks, with the value that describes how it behaves regardless.
/// Such a key is accepted, so that one settings file serves several versions, and any other value warns.
const RESERVED: &[(&str, Option<&str>)] = &[
    ("checkpoints", Some("false")),
    ("hints.continuity", None),
    ("hints.recent", Some("false")),
    ("hints.recent_count", None),
    ("hints.skills", Some("false")),
    ("images.tier", None),
    ("memory.index", None),
    ("memory.passive", Some("false")),
    ("thinking", Some("\"fast\"")),
];
