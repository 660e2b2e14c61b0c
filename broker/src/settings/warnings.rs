//! What the settings accept, although it will not do what its writer may expect.

#[derive(Clone, Debug, Default)]
pub struct Warnings(Vec<Warning>);

#[derive(Clone, Debug)]
pub struct Warning {
    pub text: String,
    /// This is the project's file that is ignored, whole or in part.
    pub file: Option<ProjectFile>,
    /// `snaga trust` would mend it.
    pub needs_trust: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProjectFile {
    Config,
    Hooks,
    Mcp,
}

impl Warnings {
    pub fn push(&mut self, warning: impl Into<Warning>) {
        self.0.push(warning.into());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Warning> {
        self.0.iter()
    }

    pub fn texts(&self) -> Vec<String> {
        self.iter().map(|warning| warning.text.clone()).collect()
    }
}

impl From<String> for Warning {
    fn from(text: String) -> Self {
        Self { text, file: None, needs_trust: false }
    }
}

impl Extend<String> for Warnings {
    fn extend<Texts: IntoIterator<Item = String>>(&mut self, texts: Texts) {
        self.0.extend(texts.into_iter().map(Warning::from));
    }
}
