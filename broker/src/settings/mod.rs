//! Settings: their names, types and defaults. `docs/settings.md` describes each.

mod endpoint;
mod environment;
mod layers;
mod values;

pub use endpoint::{Endpoint, secret_variables};
pub use environment::Environment;
pub use layers::{Sources, key_of};
pub use values::*;

macro_rules! settings {
    ($($key:literal => $field:ident: $type:ty = $default:expr;)*) => {
        #[derive(Clone, Debug)]
        pub struct Settings {
            $(pub $field: $type,)*
            /// What was accepted and will not do what its writer may expect.
            pub warnings: Vec<String>,
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($field: $default,)* warnings: Vec::new() }
            }
        }

        impl Settings {
            const KEYS: &[&str] = &[$($key),*];

            /// `None` if there is no such key.
            fn set(&mut self, key: &str, value: toml::Value) -> Option<Result<(), toml::de::Error>> {
                match key {
                    $($key => Some(value.try_into().map(|value| self.$field = value)),)*
                    _ => None,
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
    "provider.retries" => retries: Within<0, 1000> = Within(5);
    "permission" => permission: Permission = Permission::Auto;
    "execution" => execution: Execution = Execution::Sandbox;
    "shell.timeout" => shell_timeout: Span = Span::seconds(600);
    "guides.agents_md" => agents_md: bool = true;
    "fast" => fast: bool = false;
    "context.window" => window: Within<4_000, 100_000_000> = Within(128_000);
}

/// A key whose feature this version lacks, with the value that describes how it behaves regardless.
/// Such a key is accepted, so that one settings file serves several versions, and any other value warns.
const RESERVED: &[(&str, Option<&str>)] = &[
    ("approval.timeout", None),
    ("checkpoints", Some("false")),
    ("context.auto", Some("false")),
    ("hints.continuity", None),
    ("hints.recent", Some("false")),
    ("hints.recent_count", None),
    ("hints.skills", Some("false")),
    ("images.tier", None),
    ("limits.cost", None),
    ("limits.time", None),
    ("limits.tokens", None),
    ("memory.index", None),
    ("memory.passive", Some("false")),
    ("mode", Some("\"execute\"")),
    ("network", Some("\"open\"")),
    ("theme", Some("\"classic\"")),
    ("thinking", Some("\"fast\"")),
];
