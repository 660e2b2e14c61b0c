//! A session's connections to its models, and what their servers say of them.

use std::sync::Arc;

use anyhow::Result;

use super::{Caller, Session};
use crate::model::Client;
use crate::settings::{Endpoint, Settings};
use crate::side_calls::SideModel;
use crate::text::grouped;

impl Session {
    /// `kept` holds the connection between calls.
    pub(super) async fn connect(&self, endpoint: &Endpoint, kept: &mut Option<Client>) -> Result<Client> {
        let client = match kept.take().and_then(|client| client.reused_for(endpoint)) {
            Some(client) => client,
            None => Client::new(endpoint.clone(), &self.environment()).await?,
        };
        Ok(kept.insert(client).clone())
    }

    pub(super) async fn side_model<'a>(&self, settings: &'a Settings) -> Result<SideModel<'a>> {
        Ok(SideModel { client: self.connect(settings.side_endpoint()?, &mut None).await?, settings })
    }

    /// Asks the servers about the models of `settings` where that is due. Returns whether any was.
    pub(super) async fn probe(&self, settings: &Settings, kept: &mut Option<Client>) -> Result<bool> {
        let probes = &self.services.probes;
        let is_due = |endpoint: &&Endpoint| !settings.fast && probes.is_due(endpoint);
        let main = settings.main.as_ref().ok().filter(is_due);
        let side = settings.side.as_ref().filter(is_due);
        if let Some(endpoint) = main {
            probes.ask(&self.connect(endpoint, kept).await?).await;
        }
        // A side model that cannot be reached is reported when it is needed.
        if let Some(endpoint) = side
            && let Ok(client) = self.connect(endpoint, &mut None).await
        {
            probes.ask(&client).await;
        }
        Ok(main.or(side).is_some())
    }

    /// Returns what the user should know of the new model. The next request translates the history for it.
    pub async fn switch_model(&self, name: &str, caller: &Caller) -> Result<String> {
        self.configure(vec![format!("model={}", toml::Value::from(name))], caller).await?;
        let report = self.measure_context(caller).await?;
        let settings = self.settings().await?;
        let endpoint = settings.endpoint()?;
        let used = grouped(report.gauge.used);
        let sequel =
            if report.gauge.will_compact { ", so it will compact before the next request" } else { "" };
        let is_listed =
            |model: &String| model.trim_end_matches(":latest") == endpoint.model.trim_end_matches(":latest");
        let is_doubtful = !endpoint.found.models.is_empty() && !endpoint.found.models.iter().any(is_listed);
        let doubt = if is_doubtful { " The server does not list that name." } else { "" };
        Ok(format!(
            "The model is now {}. The context has {used} tokens{sequel}.{doubt}",
            endpoint.describe(report.window)
        ))
    }

    /// The settings, with all that the server can tell of the model.
    pub async fn probed_settings(&self) -> Result<Arc<Settings>> {
        let settings = self.settings().await?;
        if self.probe(&settings, &mut None).await? { self.settings().await } else { Ok(settings) }
    }
}
