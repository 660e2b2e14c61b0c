//! Tells each broker where the page is served, so that it can make links and keep commands from the port.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Context, Result};
use snaga_shared::paths::Paths;
use snaga_shared::{Request, Role};
use tokio::time::sleep;

use crate::link::{Incoming, Link, Route};
use crate::text;

/// Nothing announces a new broker, so one that was stopped on purpose is looked for this often.
const LOOK_INTERVAL: Duration = Duration::from_millis(500);

pub struct Presence {
    paths: Paths,
    serve: Request,
    link: Link,
}

impl Presence {
    pub async fn announce(paths: &Paths, address: String, port: u16) -> Result<Self> {
        let serve = Request::Serve { address, port };
        let mut link = Link::open(Route::Own(paths.clone()), Role::Drive).await?;
        let advice =
            "the broker cannot serve a page; if it is older than this snaga, run `snaga broker upgrade`";
        link.call(serve.clone()).await.context(advice)?;
        Ok(Self { paths: paths.clone(), serve, link })
    }

    /// The link replaces a broker that has crashed. One that was stopped is waited for.
    pub async fn keep(mut self) -> Infallible {
        loop {
            if let Err(error) = self.follow().await {
                text::warn(format!("{error:#}; pages go on when a broker runs again"));
            }
            self.link = loop {
                sleep(LOOK_INTERVAL).await;
                if let Ok(Some(mut link)) = Link::open_if_running(self.paths.clone()).await
                    && link.ask(self.serve.clone()).is_ok()
                {
                    break link;
                }
            };
        }
    }

    async fn follow(&mut self) -> Result<()> {
        loop {
            if let Incoming::Lost = self.link.next().await? {
                self.link.ask(self.serve.clone())?;
            }
        }
    }
}
