//! How to reach one model: the `[provider]` table, or a table under `[models]`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use snaga_shared::Usage;

use super::{Amount, Api, BaseUrl, Dialect, Within};

macro_rules! profile {
    ($($key:literal => $field:ident: $type:ty;)*) => {
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Profile {
            $(pub $field: Option<$type>,)*
            pub headers: BTreeMap<String, String>,
        }

        impl Profile {
            pub(super) const KEYS: &[&str] = &[$($key),*];

            /// `None` if there is no such key.
            pub(super) fn set(&mut self, key: &str, value: toml::Value) -> Option<Result<(), toml::de::Error>> {
                match key {
                    $($key => Some(value.try_into().map(|value| self.$field = Some(value))),)*
                    _ => key.strip_prefix("headers.").map(|name| {
                        value.try_into().map(|text| drop(self.headers.insert(name.to_owned(), text)))
                    }),
                }
            }
        }
    };
}

profile! {
    "model" => model: String;
    "api" => api: Api;
    "url" => url: BaseUrl;
    "dialect" => dialect: Dialect;
    "key_env" => key_env: String;
    "key_command" => key_command: String;
    "ca_file" => ca_file: PathBuf;
    "window" => window: Within<4_000, 100_000_000>;
    "max_output" => max_output: Within<1, 1_000_000>;
    "images" => images: bool;
    "video" => video: bool;
    "price.input" => input_price: Amount;
    "price.output" => output_price: Amount;
    "price.cached" => cached_price: Amount;
    "price.cache_written" => cache_written_price: Amount;
}

impl Profile {
    /// Parts `gpt-5.2.price.input` into the profile's name, which may hold dots, and its key.
    pub(super) fn split_key(key: &str) -> Option<(&str, &str)> {
        let dot = key.find(".headers.").or_else(|| key.rfind(".price.")).or_else(|| key.rfind('.'))?;
        Some((&key[..dot], &key[dot + 1..]))
    }

    /// This model on the server of `provider`. What describes a model, such as its price, is not taken over.
    pub(super) fn served_by(mut self, provider: &Self) -> Self {
        self.headers = provider.headers.clone().into_iter().chain(self.headers).collect();
        Self {
            api: self.api.or(provider.api),
            url: provider.url.clone(),
            dialect: self.dialect.or(provider.dialect),
            key_env: self.key_env.or(provider.key_env.clone()),
            key_command: self.key_command.or(provider.key_command.clone()),
            ca_file: self.ca_file.or(provider.ca_file.clone()),
            ..self
        }
    }

    /// In dollars: what the provider reported, or else what the configured prices make it.
    pub fn cost(&self, usage: &Usage) -> Option<f64> {
        let priced = || {
            let input = self.input_price?;
            let output = self.output_price?;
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
