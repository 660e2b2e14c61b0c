//! What a server says of one of its models.

use super::{Dialect, Effort};

/// `None` and an empty list stand for what the server did not say.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Abilities {
    pub dialect: Option<Dialect>,
    /// This is the window as it is served. On Ollama's own API, it is the most that a request can ask for.
    pub window: Option<u64>,
    pub max_output: Option<u64>,
    pub tools: Option<bool>,
    pub images: Option<bool>,
    pub video: Option<bool>,
    pub thinks: Option<bool>,
    /// An adaptive model decides itself how long to think, and takes no budget.
    pub is_adaptive: Option<bool>,
    pub efforts: Vec<Effort>,
    /// The server offers these models too.
    pub models: Vec<String>,
}

impl Abilities {
    /// The nearest level that the model has, at or below `wanted` if there is one.
    pub fn effort_near(&self, wanted: Effort) -> Option<Effort> {
        let levels = || self.efforts.iter().copied();
        levels().filter(|level| *level <= wanted).max().or(levels().min())
    }
}
