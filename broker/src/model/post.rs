//! Sends a request for a reply: on the tab, and with a token that is still good.

use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use tokio_util::bytes::Bytes;

use super::cached::CachedRequest;
use super::tab::Entry;
use super::{Assembler, Client, ModelError, Purpose, chatgpt, transport};

impl Client {
    /// Returns the head of the response, and `assembler` in a wrapper that books what it is fed.
    pub(super) async fn post(
        &self,
        path: &'static str,
        mut body: Value,
        assembler: Box<dyn Assembler>,
        purpose: Purpose,
        idle: Duration,
    ) -> Result<(Response, Box<dyn Assembler>), ModelError> {
        let mut token = None;
        if let Some(plan) = &self.plan {
            chatgpt::fit_request(&mut body);
            token = Some(plan.access_token(None).await?);
        }
        let bytes = Bytes::from(body.to_string());
        let mut entry = Entry::open(&self.tab, &self.endpoint, purpose, assembler).await;
        if matches!(purpose, Purpose::Turn) {
            entry.replace_cached(CachedRequest::of(&self.endpoint, path, &body, bytes.clone()));
        }
        drop(body);

        let send = |token: Option<&str>| {
            let request =
                self.request_to(Method::POST, path, purpose).header(CONTENT_TYPE, "application/json");
            let request = token.into_iter().fold(request, RequestBuilder::bearer_auth);
            transport::send(request.body(bytes.clone()), idle)
        };
        let mut sent = send(token.as_deref()).await;
        if let Some(plan) = &self.plan
            && sent.as_ref().is_ok_and(|response| response.status() == StatusCode::UNAUTHORIZED)
        {
            sent = match plan.access_token(token).await {
                Ok(renewed) => send(Some(&renewed)).await,
                Err(error) => Err(error),
            };
        }

        if !sent.as_ref().is_ok_and(transport::is_reply) {
            entry.refuse();
        }
        Ok((sent?, Box::new(entry)))
    }
}
